#pragma once

// A stage is a callable `(chunk, one argument for each binding)`. It runs on the back ends whose
// chunk type it names, and on several lanes at once.

#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/accumulate.hpp>
#include <planeflow/any_binding.hpp>
#include <planeflow/bindings.hpp>
#include <planeflow/chunk.hpp>
#include <planeflow/detail/job_spec.hpp>
#include <planeflow/detail/stage_errors.hpp>

namespace planeflow {
namespace detail {

template <class CudaStage, class HostStage>
struct Overload {
  using OnCuda = CudaStage;
  using OnHost = HostStage;

  template <class... Arguments>
    requires RunsOn<CudaStage, CudaChunk, Arguments...> &&
             RunsOn<HostStage, HostChunk, Arguments...>
  void operator()(const CudaChunk& chunk, Arguments... arguments) const {
    cuda(chunk, arguments...);
  }

  template <class... Arguments>
    requires RunsOn<CudaStage, CudaChunk, Arguments...> &&
             RunsOn<HostStage, HostChunk, Arguments...>
  void operator()(const HostChunk& chunk, Arguments... arguments) const {
    host(chunk, arguments...);
  }

  mutable CudaStage cuda;
  mutable HostStage host;
};

/// A class and not overloads, among which nvcc 12 cannot choose inside a pack expansion.
template <class Argument>
struct Typed {
  static Argument from(DType /*dtype*/, const RawItems& raw) { return Argument(raw); }
};

template <class T>
struct Typed<Span<T>> {
  static Span<T> from(DType /*dtype*/, const RawItems& raw) {
    return {static_cast<T*>(raw.data), raw.element_count};
  }
};

template <>
struct Typed<AnyItems> {
  static AnyItems from(DType dtype, const RawItems& raw) { return {dtype, raw}; }
};

/// Gives the job a stage for each back end on which `Stage` runs with these arguments.
template <class Stage, class... Arguments, class Call>
void set_stages(JobSpec& spec, const Call& call) {
  constexpr bool on_cuda = RunsOn<Stage, CudaChunk, Arguments...>;
  constexpr bool on_host = RunsOn<Stage, HostChunk, Arguments...>;
  if constexpr (!on_cuda && !on_host) errors::explain_stage<Stage, Arguments...>();
  if constexpr (on_cuda != on_host) {
    using Other = std::conditional_t<on_cuda, HostChunk, CudaChunk>;
    errors::explain_unused_operator<Stage, Other, Arguments...>();
  }
  if constexpr (on_cuda) spec.cuda_stage = call;
  if constexpr (on_host) spec.host_stage = call;
  spec.equal_lengths = requires { typename Stage::NeedsEqualLengths; };
}

template <class Stage, class ChunkType, class... Arguments>
void call_stage(Stage& stage, const ChunkType& chunk, Arguments... arguments) {
  stage(chunk, arguments...);
}

template <class... Arguments, class StagePointer, std::size_t... index>
void set_typed_stages(JobSpec& spec, StagePointer stage,
                      std::index_sequence<index...> /*indices*/) {
  const std::array<DType, sizeof...(index)> dtypes{spec.bindings[index].dtype...};
  set_stages<std::remove_reference_t<decltype(*stage)>, Arguments...>(
      spec,
      [stage = std::move(stage), dtypes](const auto& chunk, [[maybe_unused]] StageArguments raw) {
        call_stage(*stage, chunk, Typed<Arguments>::from(dtypes[index], raw[index])...);
      });
}

/// `stage` is a pointer: a plain one for `run`, an owning one for `submit`.
template <class StagePointer, class... Bindings>
  requires(!(std::is_same_v<std::remove_cvref_t<Bindings>, std::vector<AnyBinding>> || ...))
JobSpec make_job(JobOptions options, bool per_thread_stream, StagePointer stage,
                 Bindings&&... bindings) {
  JobSpec spec{.options = std::move(options), .per_thread_stream = per_thread_stream};
  if constexpr ((Binding<Bindings> && ...)) {
    spec.bindings.reserve(sizeof...(Bindings));
    (spec.bindings.push_back(BindingAccess::spec(std::forward<Bindings>(bindings))), ...);
    set_typed_stages<typename std::remove_cvref_t<Bindings>::Argument...>(
        spec, std::move(stage), std::index_sequence_for<Bindings...>{});
  } else {
    errors::explain_bindings<1, std::remove_cvref_t<Bindings>...>();
  }
  return spec;
}

template <class StagePointer>
JobSpec make_job(JobOptions options, bool per_thread_stream, StagePointer stage,
                 const std::vector<AnyBinding>& bindings) {
  JobSpec spec{.options = std::move(options), .per_thread_stream = per_thread_stream};
  std::vector<DType> dtypes;
  for (const AnyBinding& binding : bindings) {
    dtypes.push_back(spec.bindings.emplace_back(BindingAccess::spec(binding)).dtype);
  }
  using List = std::span<const AnyItems>;
  set_stages<std::remove_reference_t<decltype(*stage)>, List>(
      spec, [stage = std::move(stage), dtypes](const auto& chunk, StageArguments raw) {
        std::vector<AnyItems> items;
        for (std::size_t i = 0; i < raw.size(); ++i) items.emplace_back(dtypes[i], raw[i]);
        List list(items);
        (*stage)(chunk, list);
      });
  return spec;
}

}  // namespace detail

/// One stage for both back ends.
template <class CudaStage, class HostStage>
auto overload(CudaStage cuda_stage, HostStage host_stage) {
  return detail::Overload<CudaStage, HostStage>{std::move(cuda_stage), std::move(host_stage)};
}

}  // namespace planeflow
