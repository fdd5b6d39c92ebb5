// Points, gathered by their labels.
#pragma once

#include <numeric>
#include <span>

#include "base/types.hpp"

namespace adahmm {

// The positions that have each label, in rising order.
class Groups {
 public:
  Groups(std::span<const Index> labels, Index count) : firsts_(count + 1), members_(labels.size()) {
    for (const Index label : labels) ++firsts_[label];
    std::partial_sum(firsts_.begin(), firsts_.end(), firsts_.begin());
    for (Index n = std::ssize(labels); n-- > 0;) members_[--firsts_[labels[n]]] = n;
  }

  std::span<const Index> operator[](Index label) const {
    return {members_.data() + firsts_[label], members_.data() + firsts_[label + 1]};
  }

 private:
  std::vector<Index> firsts_, members_;
};

}  // namespace adahmm
