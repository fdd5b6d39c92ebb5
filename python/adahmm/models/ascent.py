"""How EM climbs: with momentum where it is slow, and until little is left to gain."""

import math
from collections.abc import Mapping, Sequence

from adahmm import core
from adahmm.emissions.base import Parameters

# EM counts as slow once a step gains this share of the gain before it.
_SLOW = 0.25
_STRONGEST = 0.9


class Momentum:
    """Nesterov's momentum on EM's steps, for one model or for several rivals side by side.

    Along a plateau each step is much like the last, so momentum multiplies them up to tenfold. It
    needs no distance between parameters, and so depends on neither the family nor the units. If
    the likelihood falls, the step is undone and the momentum starts again.
    """

    def __init__(self, domains: Mapping[str, str], n_rivals: int = 1) -> None:
        self.levels = [-math.inf] * n_rivals
        """Each rival's latest log-likelihood that was not undone."""
        self.gains = [math.inf] * n_rivals
        self.strengths = [0.0] * n_rivals
        """How much of its last step each rival is repeating."""
        self.settled: Parameters = {}
        """The latest results of plain EM steps, which are at least as likely as `levels`."""
        self._domains = {name: kind for name, kind in domains.items() if kind != "unknown"}
        self._is_slow = [False] * n_rivals

    def undoes(self, rival: int, log_likelihood: float) -> bool:
        """Whether momentum has overshot. If so it is dropped, and the rival must go back."""
        has_overshot = self.strengths[rival] > 0 and not log_likelihood >= self.levels[rival]
        if has_overshot:
            self.strengths[rival] = 0.0
        return has_overshot

    def advance(self, log_likelihoods: Sequence[float], stepped: Parameters) -> Parameters:
        """Where to take the next E-step, given the results of the last and of its M-step.

        The rows of a parameter belong to the rivals in turn.
        """
        count = len(self.levels)
        for rival, level in enumerate(log_likelihoods):
            if self.undoes(rival, level):
                for name, value in stepped.items():
                    value[rival::count] = self.settled[name][rival::count]
                continue
            gain = level - self.levels[rival]
            self._is_slow[rival] |= gain > _SLOW * self.gains[rival]
            self.levels[rival], self.gains[rival] = level, gain
            if self._is_slow[rival]:
                # 1/2, 2/3, 3/4 and so on.
                self.strengths[rival] = min(1 / (2 - self.strengths[rival]), _STRONGEST)
        before, self.settled = self.settled, stepped
        if not any(self.strengths):
            return stepped
        return core.native.carry_on(stepped, before, self._domains, self.strengths)


def has_converged(history: Sequence[float], least_gain: float) -> bool:
    """Whether the last two gains are below `least_gain`, and so are all to come at their rate.

    One small gain proves little, unless it is far below: on a plateau the gains are small and
    steady for a while, and then grow.
    """
    if least_gain == 0 or len(history) < 2:
        return False
    gain = history[-1] - history[-2]
    earlier = history[-2] - history[-3] if len(history) > 2 else math.inf
    if gain < least_gain / 100:
        return True
    return bool(gain < earlier < least_gain and gain / (earlier / gain - 1) < least_gain)
