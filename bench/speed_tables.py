"""The benchmarks' records as Markdown tables, for the terminal and for the docs."""

import math

OURS = "adahmm"
ABSENT = "-"


def make_tables(records):
    """A table, by name, for each kind of record that was timed."""
    kinds = group([r for r in records if "seconds" in r or is_failed_peer(r)], "table")
    rates = {
        (record["precision"], record["threads"]): record["operations"] / record["seconds"]
        for record in kinds.get("multiply", [])
    }
    makers = {
        "multiply": lambda _: _multiply_rows(rates),
        "kernels": lambda found: _kernel_rows(found, rates),
        "peers": _comparison_rows,
        "clips": _comparison_rows,
        "fits": _comparison_rows,
        "calls": _call_rows,
        "starts": _start_rows,
    }
    return {
        name: _markdown(list(make(kinds[name]))) for name, make in makers.items() if name in kinds
    }


def is_failed_peer(record):
    return "failed" in record and record.get("library", OURS) != OURS


def group(records, *keys):
    """Lists of the records that share these keys' values, in order of appearance."""
    groups = {}
    for record in records:
        values = tuple(record[key] for key in keys)
        groups.setdefault(values if len(keys) > 1 else values[0], []).append(record)
    return groups


def split_sides(records):
    """One job's records: ours, and those of the peers that finished, with the fastest first."""
    peers = [record for record in records if record["library"] != OURS and "seconds" in record]
    ours = [record for record in records if record["library"] == OURS]
    return ours, sorted(peers, key=lambda record: record["seconds"])


def times_fastest_peer(records):
    """For one job: (our record, how many times faster it is than the fastest peer)."""
    ours, peers = split_sides(records)
    return [(record, peers[0]["seconds"] / record["seconds"]) for record in ours if peers]


def figure(value):
    """Three significant digits, or all of a whole number, with no exponent."""
    return f"{value:,.{max(2 - math.floor(math.log10(value)), 0)}f}"


def _milliseconds(record):
    return figure(1e3 * record["seconds"])


def _multiply_rows(rates):
    for (precision, threads), rate in rates.items():
        yield {"Precision": precision, "Threads": str(threads), "GFLOP/s": figure(rate / 1e9)}


def _kernel_rows(records, rates):
    for (workload, kernel), timed in group(records, "workload", "job").items():
        row = {"Workload": workload, "Kernel": kernel}
        for precision, runs in group(timed, "precision").items():
            for run in runs:
                cell = figure(run["frames"] / run["seconds"] / 1e6)
                rate = rates.get((precision, run["threads"]))
                if rate and "operations" in run:
                    cell += f" ({run['operations'] / run['seconds'] / rate:.0%})"
                threads = "1 thread" if run["threads"] == 1 else f"{run['threads']} threads"
                row[f"{precision}, {threads}"] = cell
            if len(runs) == 2:
                one, many = sorted(runs, key=lambda run: run["threads"])
                row[f"{precision} speed-up"] = f"{one['seconds'] / many['seconds']:.2f}"
        yield row


def _comparison_rows(records):
    libraries = [name for name in group(records, "library") if name != OURS]
    for (workload, shape, job), timed in group(records, "workload", "shape", "job").items():
        ours, peers = split_sides(timed)
        row = {"Workload": workload, "Shape": shape, "Job": job}
        row |= {record["mode"]: _milliseconds(record) for record in ours}
        row |= dict.fromkeys(libraries, ABSENT)
        row |= {record["library"]: "failed" for record in timed if is_failed_peer(record)}
        # Of a peer's several settings, the fastest is written last.
        row |= {record["library"]: _milliseconds(record) for record in reversed(peers)}
        if ratios := times_fastest_peer(timed):
            row["Times fastest peer"] = " / ".join(f"{ratio:.1f}" for _, ratio in ratios)
        for title, side in (("Our likelihood", ours), ("Peer's likelihood", peers[:1])):
            if side and "likelihood" in side[0]:
                row[title] = " / ".join(f"{record['likelihood']:.3f}" for record in side)
        yield row


def _call_rows(records):
    for (family, name), timed in group(records, "family", "job").items():
        times = {f"{run['workload']} ({run['shape']})": _milliseconds(run) for run in timed}
        yield {"Model": family, "Call": f"`{name}`"} | times


def _start_rows(records):
    for record in records:
        yield {"In a fresh interpreter": record["job"], "Milliseconds": _milliseconds(record)}


def _markdown(rows):
    """Columns are padded, so that the table reads well in a terminal too."""
    titles = list(dict.fromkeys(title for row in sorted(rows, key=len)[::-1] for title in row))
    lines = [titles, *([row.get(title, ABSENT) for title in titles] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
