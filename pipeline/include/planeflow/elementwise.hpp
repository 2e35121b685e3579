#pragma once

#include <cstddef>
#include <type_traits>
#include <utility>

#include <planeflow/chunk.hpp>
#include <planeflow/detail/combination.hpp>
#include <planeflow/detail/stage_errors.hpp>
#include <planeflow/items.hpp>

// The stage has a kernel only where a CUDA compiler sees it. The two forms get different names,
// so that a program may use both without breaking the one-definition rule.
#ifdef __CUDACC__
#define PLANEFLOW_COMPILER_NAMESPACE with_cuda
#else
#define PLANEFLOW_COMPILER_NAMESPACE host_only
#endif

// Calls a functor on one element of each binding; `Before` grows until only the last is left.
//
// There is one copy for the host and one for the device. From a function for both, nvcc only warns
// of a functor that is missing on one side, and the call then does nothing or ends the process.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and an attribute.
#define PLANEFLOW_DEFINE_APPLY(Name, where)                                                      \
  template <class... Before>                                                                     \
  struct Name {                                                                                  \
    template <class Functor, class Last>                                                         \
    where static void to(const Functor& functor, Before... before, Last&& last) {                \
      if constexpr (std::is_invocable_v<const Functor&, Before..., Last>) {                      \
        using Result = decltype(functor(before..., last));                                       \
        if constexpr (std::is_void_v<Result>) {                                                  \
          if constexpr (errors::has_effect<Functor, Before..., Last>) functor(before..., last);  \
        } else if constexpr (takes_result<sizeof...(Before), Last, Result>) {                    \
          last = functor(before..., last);                                                       \
        }                                                                                        \
      } else if constexpr (std::is_invocable_v<const Functor&, Before...>) {                     \
        if constexpr (takes_result<sizeof...(Before), Last, decltype(functor(before...))>) {     \
          last = functor(before...);                                                             \
        }                                                                                        \
      } else {                                                                                   \
        static_assert(                                                                           \
            std::is_void_v<decltype(errors::explain_functor<Functor, Last, Before...>())>);      \
      }                                                                                          \
    }                                                                                            \
                                                                                                 \
    template <class Functor, class Next, class Second, class... Rest>                            \
    where static void to(const Functor& functor, Before... before, Next&& next, Second&& second, \
                         Rest&&... rest) {                                                       \
      Name<Before..., Next&>::to(functor, before..., next, second, rest...);                     \
    }                                                                                            \
  }
// NOLINTEND(bugprone-macro-parentheses)

namespace planeflow {
namespace detail {

template <class T>
PLANEFLOW_HOST_DEVICE T& element(const Items<T>& items, std::size_t index) {
  return items.data()[index];
}

/// A `Span` or an `Appender`.
template <class Whole>
PLANEFLOW_HOST_DEVICE Whole element(const Whole& whole, std::size_t /*index*/) {
  return whole;
}

template <class T>
std::size_t element_count(const Items<T>& items) {
  return items.element_count();
}

template <class Whole>
std::size_t element_count(const Whole& /*whole*/) {
  return 0;
}

/// Whether the last binding can take what the functor returns. If not, that is a compile error.
template <std::size_t before, class Last, class Result>
inline constexpr bool takes_result = true;
template <std::size_t before, class Last, class Result>
  requires(!std::is_assignable_v<Last&, Result>)
inline constexpr bool takes_result<before, Last, Result> =
    std::is_void_v<decltype(errors::explain_result<before + 1, Last, Result>())>;

PLANEFLOW_DEFINE_APPLY(ApplyOnHost, );

inline namespace PLANEFLOW_COMPILER_NAMESPACE {

#ifdef __CUDACC__
PLANEFLOW_DEFINE_APPLY(ApplyOnDevice, __device__);

template <class Functor, class... Arguments>
__global__ void elementwise_kernel(Functor functor, std::size_t count, Arguments... arguments) {
  const std::size_t step = std::size_t{gridDim.x} * blockDim.x;
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count; i += step) {
    ApplyOnDevice<>::to(functor, element(arguments, i)...);
  }
}
#endif

template <class... Arguments>
std::size_t most_elements(const Arguments&... arguments) {
  std::size_t most = 0;
  for (const std::size_t count : {element_count(arguments)...}) most = count > most ? count : most;
  return most;
}

template <class Functor>
struct Elementwise {
  using NeedsEqualLengths = void;

  template <class... Arguments>
    requires(!is_device_lambda<Functor>)
  void operator()(const HostChunk& /*chunk*/, Arguments... arguments) const {
    const std::size_t count = most_elements(arguments...);
    for (std::size_t i = 0; i < count; ++i) ApplyOnHost<>::to(functor, element(arguments, i)...);
  }

#ifdef __CUDACC__
  template <class... Arguments>
  void operator()(const CudaChunk& chunk, Arguments... arguments) const {
    const std::size_t count = most_elements(arguments...);
    const auto blocks = static_cast<unsigned>(count < (1U << 26U) ? count / 1024 + 1 : 1U << 16U);
    elementwise_kernel<<<blocks, 256, 0, chunk.stream>>>(functor, count, arguments...);
  }
#endif

  Functor functor;
};

}  // namespace PLANEFLOW_COMPILER_NAMESPACE
}  // namespace detail

inline namespace PLANEFLOW_COMPILER_NAMESPACE {

/// A stage that calls `functor` for each element: on both back ends from a .cu file, and on the
/// host from a .cpp file. The functor gets an element of each binding, and each `Span` or
/// `Appender` whole. What it returns goes to the last binding, which it then need not take; or it
/// returns nothing and writes through references.
///
/// In a .cu file it has to be `PLANEFLOW_HOST_DEVICE`, as in `[] PLANEFLOW_HOST_DEVICE(float x)`.
/// A lambda that is only `__device__` gives a stage for the GPU alone. nvcc cannot tell that of a
/// struct, so one that is only `__device__` ends the process, with a message, on the host.
template <class Functor>
detail::Elementwise<Functor> elementwise(Functor functor) {
  return {std::move(functor)};
}

}  // namespace PLANEFLOW_COMPILER_NAMESPACE
}  // namespace planeflow

#undef PLANEFLOW_DEFINE_APPLY
#undef PLANEFLOW_COMPILER_NAMESPACE
