// Bindings that make parameters, or draw from them.
#include "bindings/arguments.hpp"
#include "drivers/sampling.hpp"
#include "emissions/gaps.hpp"
#include "emissions/regression_update.hpp"
#include "emissions/update.hpp"

template <>
struct pybind11::detail::type_caster<adahmm::Prior> {
  PYBIND11_TYPE_CASTER(adahmm::Prior, const_name("Prior"));
  bool load(handle source, bool) {
    value = {.alpha = adahmm::read_field<double, "alpha">(source),
             .relevance = adahmm::read_field<double, "relevance">(source),
             .least_count = adahmm::read_field<double, "least_count">(source)};
    return true;
  }
};

namespace adahmm {
namespace {

Array update_distributions(const Array& old, const Array& counts, Prior prior, bool by_entry,
                           double floor) {
  require_distributions(old, "probabilities");
  require_shape(counts, shape_of(old), "counts");
  Array updated(shape_of(old));
  const Index size = old.shape(old.ndim() - 1);
  for (Index at = 0; at < old.size(); at += size) {
    update_distribution(old.data() + at, counts.data() + at, size, prior, by_entry, floor,
                        updated.mutable_data() + at);
  }
  return updated;
}

// New (weights, means, covariances). Weights and covariances stay as they are without a floor.
py::tuple update_gaussians(const GaussiansArgument& old, const Array& moments, Prior prior,
                           std::optional<double> weight_floor, bool move_means,
                           const std::optional<Array>& floor, Threads threads) {
  const MomentLayout layout{old.view.features, has_matrices(old.view.form)};
  require_shape(moments, {old.view.states, old.view.parts, layout.size()}, "moments");
  const GaussianUpdate update(old.view, moments.data(), prior, move_means);
  Array weights = weight_floor ? Array(shape_of(old.weights)) : old.weights;
  if (weight_floor) update.weights(*weight_floor, weights.mutable_data());
  Array means = move_means ? Array(shape_of(old.means)) : old.means;
  if (move_means) update.means(means.mutable_data());
  if (!floor) return py::make_tuple(weights, means, old.covariances);
  require_shape(*floor, {old.view.features}, "variance_floor");
  Array covariances(shape_of(old.covariances));
  double* out = covariances.mutable_data();
  {
    const WithoutGil released;
    update.covariances(floor->data(), threads, out);
  }
  return py::make_tuple(weights, means, covariances);
}

double gaussian_cancellation(const GaussiansArgument& old, const GaussiansArgument& updated) {
  require_shape(updated.means, shape_of(old.means), "means");
  return cancellation(old.view, updated.view);
}

// (states, columns, terms) moves of the weights, and the (states, 1, ...) moments of what is left.
py::tuple update_regressions(const Array& products, const Array& spreads, const Array& directions,
                             Prior prior, bool is_full, Threads threads) {
  const Index terms = spreads.size();
  if (products.ndim() != 3 || products.shape(1) <= terms || directions.ndim() != 2) {
    refuse("the products must be those of the terms and the residuals");
  }
  const Index states = products.shape(0), size = products.shape(1), ways = directions.shape(0);
  require_shape(products, {states, size, size}, "products");
  require_shape(directions, {ways, terms}, "directions");
  const MomentLayout layout{size - terms, is_full};
  Array moves(Shape{states, layout.features, terms}), moments(Shape{states, 1, layout.size()});
  double *move = moves.mutable_data(), *moment = moments.mutable_data();
  {
    const WithoutGil released;
    const RegressionUpdate update(spreads.data(), {directions.data(), ways, terms}, layout, prior);
    const double cycles = static_cast<double>(states * size * size * terms);
    parallel_for(states, cycles, threads, [&](Index s, int) {
      update.solve({products.data() + s * size * size, size, size},
                   move + s * layout.features * terms, moment + s * layout.size());
    });
  }
  return py::make_tuple(moves, moments);
}

void check_gaussians(const GaussiansArgument& parameters) {
  const Gaussians checked(parameters.view, {1, false});
}

Array filled_rows(const Array& rows, const GaussiansArgument& parameters, Threads threads) {
  const Index frames = view_matrix(rows, "rows").rows();
  require_shape(rows, {frames, parameters.view.features}, "rows");
  Array filled(shape_of(rows));
  double* out = filled.mutable_data();
  {
    const WithoutGil released;
    fill_gaps(Gaussians(parameters.view, threads), rows.data(), frames, threads, out);
  }
  return filled;
}

Indices draw_rows(const Array& table, const std::optional<Indices>& rows, const Array& uniforms) {
  const auto view = view_matrix(table, "probabilities");
  require_distributions(table, "probabilities");
  const Index count = uniforms.size();
  if (rows) {
    require_shape(*rows, {count}, "rows");
    require_below(*rows, view.rows(), "rows");
  } else {
    require_shape(table, {view.cols() + 1, view.cols()}, "transitions and start");
  }
  Indices drawn(count);
  Index* out = drawn.mutable_data();
  {
    const WithoutGil released;
    draw(view, rows ? rows->data() : nullptr, uniforms.data(), count, out);
  }
  return drawn;
}

// In place.
void colour_noise(const GaussiansArgument& parameters, const Indices& chosen, Writable& noise) {
  require_below(chosen, parameters.view.count(), "Gaussians");
  require_shape(noise, {chosen.size(), parameters.view.features}, "noise");
  const Eigen::Map<Matrix> rows(noise.mutable_data(), noise.shape(0), noise.shape(1));
  const WithoutGil released;
  colour(Gaussians(parameters.view, {1, false}), chosen.data(), rows);
}

}  // namespace

const Bindings kEstimationBindings([](py::module_& module) {
  module.def("update_distributions", update_distributions);
  module.def("update_gaussians", update_gaussians);
  module.def("gaussian_cancellation", gaussian_cancellation);
  module.def("update_regressions", update_regressions);
  module.def("check_gaussians", check_gaussians);
  module.def("fill_gaps", filled_rows);
  module.def("draw", draw_rows);
  module.def("colour", colour_noise);
});

}  // namespace adahmm
