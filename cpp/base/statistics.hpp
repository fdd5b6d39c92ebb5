// Weighted sums over frames, in double. They add up, so tasks can collect them apart.
#pragma once

#include <map>
#include <mutex>

#include "base/types.hpp"

namespace adahmm {

// A run of sums that takes no memory until it is used. Its owner decides the layout.
class Tally {
 public:
  double* reach(Index size) {
    if (size > this->size()) values_.resize(size);
    return values_.data();
  }
  Index size() const { return std::ssize(values_); }
  double operator[](Index at) const { return at < size() ? values_[at] : 0; }

  void add(const Tally& other) {
    double* to = reach(other.size());
    for (Index at = 0; at < other.size(); ++at) to[at] += other.values_[at];
  }
  void clear() { values_.clear(); }

 private:
  std::vector<double> values_;
};

struct Sums {
  Tally starts, transitions;
  Tally emissions;            // symbol counts, or terms of expanded frames
  Tally direct;               // moments of Gaussians that work on differences
  Tally sparse;               // moments from blocks in which few frames count for each Gaussian
  std::vector<Sums> factors;  // those of each factor of a product of emissions

  void add(const Sums& other) {
    for (Tally Sums::* part : kParts) (this->*part).add(other.*part);
    factors.resize(std::max(factors.size(), other.factors.size()));
    for (std::size_t n = 0; n < other.factors.size(); ++n) factors[n].add(other.factors[n]);
  }
  void clear() {
    for (Tally Sums::* part : kParts) (this->*part).clear();
    for (Sums& factor : factors) factor.clear();
  }

 private:
  static constexpr Tally Sums::* kParts[] = {&Sums::starts, &Sums::transitions, &Sums::emissions,
                                             &Sums::direct, &Sums::sparse};
};

// Adds tasks' sums in task order, whichever finishes first. No thread waits for its turn.
class OrderedTotal {
 public:
  // Takes what `sums` holds, and leaves it empty.
  void add(Index task, Sums& sums) {
    const std::lock_guard<std::mutex> guard(lock_);
    if (task != next_) {
      std::swap(early_[task], sums);
      std::swap(spare_, sums);
    } else {
      total_.add(sums);
      for (++next_; !early_.empty() && early_.begin()->first == next_; ++next_) {
        spare_ = std::move(early_.extract(early_.begin()).mapped());
        total_.add(spare_);
      }
    }
    sums.clear();
  }
  Sums take() { return std::move(total_); }

 private:
  std::mutex lock_;
  Index next_ = 0;
  std::map<Index, Sums> early_;
  Sums total_, spare_;
};

}  // namespace adahmm
