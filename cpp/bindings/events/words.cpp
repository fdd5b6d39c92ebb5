// The binding that spells frames as words.
#include "frame_models/words.hpp"

#include "bindings/events/stretches.hpp"

namespace adahmm {
namespace {

// These are Python's `Codebook` and `Vocabulary`.
struct CodebookArgument : Struct {
  ADAHMM_FIELD(Index, channel);
  ADAHMM_FIELD(Index, width);
  ADAHMM_FIELD(float, floor);
  ADAHMM_FIELD(Singles, exemplars);
};

struct VocabularyArgument : Struct {
  ADAHMM_FIELD(ScalingArgument, scaling);
  ADAHMM_FIELD(Singles, projection);
  ADAHMM_FIELD(std::vector<CodebookArgument>, codebooks);

  Vocabulary view() const {
    const Index features = scaling.width(), channels = projection.ndim() ? projection.shape(0) : 0;
    require_shape(projection, {channels, features}, "projection");
    Vocabulary made{scaling.centre.data(),
                    scaling.scale.data(),
                    scaling.limit.data(),
                    projection.data(),
                    features,
                    channels,
                    0,
                    {}};
    for (const CodebookArgument& book : codebooks) {
      const Index size = book.exemplars.ndim() == 2 ? book.exemplars.shape(1) : 0;
      const bool is_shape = book.width > 1;
      if (book.exemplars.size() == 0 || size < 1 || book.width < 1 || book.width > 1 << 20 ||
          book.channel < 0 || book.channel > channels - (is_shape ? 1 : size) ||
          (is_shape && size > book.width)) {
        refuse("a codebook is damaged");
      }
      made.reach = std::max(made.reach, book.width / 2);
      made.codebooks.push_back({book.channel, size, book.width, book.floor, book.exemplars.data(),
                                book.exemplars.shape(0)});
    }
    return made;
  }
};

py::array spelt(const std::vector<StretchArgument>& given, const VocabularyArgument& argument,
                bool as_vectors, Threads threads) {
  const Vocabulary vocabulary = argument.view();
  const CheckedStretches stretches(given, vocabulary.features);
  Index sizes = 0;
  for (const Codebook& book : vocabulary.codebooks) sizes += book.size;
  Singles vectors(Shape{stretches.rows * as_vectors, sizes});
  ArrayOf<std::int32_t> words(
      Shape{stretches.rows * !as_vectors, std::ssize(vocabulary.codebooks)});
  const Spelling out{as_vectors ? vectors.mutable_data() : nullptr,
                     as_vectors ? nullptr : words.mutable_data()};
  {
    const WithoutGil released;
    spell(vocabulary, stretches.views, threads, out);
  }
  return as_vectors ? py::array(vectors) : py::array(words);
}

const Bindings kWordsBindings([](py::module_& module) { module.def("spell", spelt); });

}  // namespace
}  // namespace adahmm
