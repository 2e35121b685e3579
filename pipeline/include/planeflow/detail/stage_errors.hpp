#pragma once

// Compile errors that name the wrong argument of a job.

#include <cstddef>
#include <span>
#include <type_traits>
#include <utility>

#include <planeflow/any_binding.hpp>
#include <planeflow/chunk.hpp>
#include <planeflow/job_options.hpp>

namespace planeflow::detail {

/// Braces cannot deduce `auto`, so a generic chunk parameter fails here, before its body is
/// compiled for a back end that it was not written for.
template <class Stage, class ChunkType, class... Arguments>
concept RunsOn = requires(Stage& stage, const ChunkType& chunk, Arguments&... arguments) {
  stage({chunk}, arguments...);
};

namespace errors {

enum class Fault {
  not_a_binding,
  options,
  no_parameter,
  no_binding,
  element_type,
  input,
  output,
  constant,
  result,
  append,
  columns,
  any,
  list,
  element,
  read_only,
  returned,
  copied,
};

// A message has to be a literal, so each position has its own.
#define PLANEFLOW_SAY(is_here, name, fault_name, text) \
  static_assert(!(is_here) || fault != Fault::fault_name, name " " text)
#define PLANEFLOW_EXPLAIN(is_here, name)                                                           \
  PLANEFLOW_SAY(is_here, name, not_a_binding,                                                      \
                "is a plain value, but what follows the stage must be bindings: wrap data in "     \
                "pf::input, pf::output, pf::inout or pf::constant, and let the stage capture a "   \
                "number");                                                                         \
  PLANEFLOW_SAY(is_here, name, options, "is the JobOptions, which go before the stage");           \
  PLANEFLOW_SAY(is_here, name, no_parameter,                                                       \
                "has no parameter: the function takes fewer arguments than there are bindings");   \
  PLANEFLOW_SAY(is_here, name, no_binding,                                                         \
                "is missing: the function takes more arguments than there are bindings");          \
  PLANEFLOW_SAY(is_here, name, element_type,                                                       \
                "has another element type than the stage's parameter for it");                     \
  PLANEFLOW_SAY(is_here, name, input,                                                              \
                "is an input, so the stage's parameter for it must be pf::Items<const T>");        \
  PLANEFLOW_SAY(is_here, name, output,                                                             \
                "is an output or inout, so the stage's parameter for it must be pf::Items<T>");    \
  PLANEFLOW_SAY(is_here, name, constant,                                                           \
                "is a constant or resident, so the parameter for it must be pf::Span<const T>");   \
  PLANEFLOW_SAY(is_here, name, result,                                                             \
                "is an accumulate or carry, so the parameter for it must be pf::Span<T>");         \
  PLANEFLOW_SAY(is_here, name, append,                                                             \
                "is an append, so the parameter for it must be pf::Appender<T>");                  \
  PLANEFLOW_SAY(is_here, name, columns,                                                            \
                "is columns, so the stage's parameter for it must be pf::Columns<const T> for an " \
                "input, and else pf::Columns<T>");                                                 \
  PLANEFLOW_SAY(is_here, name, any,                                                                \
                "has its type at run time, so the stage's parameter for it must be "               \
                "pf::AnyItems; or name the type, as in pf::input<float>(source)");                 \
  PLANEFLOW_SAY(is_here, name, list,                                                               \
                "is a list of bindings, so the stage's parameter for it must be "                  \
                "std::span<const pf::AnyItems>");                                                  \
  PLANEFLOW_SAY(is_here, name, element,                                                            \
                "gives an elementwise functor one element, which its parameter cannot take");      \
  PLANEFLOW_SAY(is_here, name, returned,                                                           \
                "is the last, and cannot take what the elementwise functor returns");              \
  PLANEFLOW_SAY(is_here, name, copied,                                                             \
                "is an output or inout, but the elementwise functor writes nothing: take its "     \
                "element as T&, or return a value");                                               \
  PLANEFLOW_SAY(is_here, name, read_only,                                                          \
                "is an input, which an elementwise functor cannot change, through a reference "    \
                "or by returning a value; make it pf::inout, or put an output last")

/// What the functions below return if they have named a binding.
struct Named {};

/// Stops the compiler, which prints the two types under these names.
template <std::size_t binding, Fault fault, class BindingGives, class ParameterIs>
auto wrong() {
  PLANEFLOW_EXPLAIN(binding == 1, "binding 1");
  PLANEFLOW_EXPLAIN(binding == 2, "binding 2");
  PLANEFLOW_EXPLAIN(binding == 3, "binding 3");
  PLANEFLOW_EXPLAIN(binding == 4, "binding 4");
  PLANEFLOW_EXPLAIN(binding == 5, "binding 5");
  PLANEFLOW_EXPLAIN(binding == 6, "binding 6");
  PLANEFLOW_EXPLAIN(binding == 7, "binding 7");
  PLANEFLOW_EXPLAIN(binding == 8, "binding 8");
  PLANEFLOW_EXPLAIN(binding > 8, "a binding after the eighth");
  return Named();
}

#undef PLANEFLOW_EXPLAIN
#undef PLANEFLOW_SAY

template <class... Types>
struct List {};

template <class Result, class... Types>
List<Types...> listed(Result (*)(Types...));
template <class Result, class Class, class... Types>
List<Types...> listed(Result (Class::*)(Types...));
template <class Result, class Class, class... Types>
List<Types...> listed(Result (Class::*)(Types...) const);

/// These pick one call operator among several.
template <class First, class Result, class Class, class... Types>
List<const First&, Types...> listed_for(Result (Class::*)(const First&, Types...));
template <class First, class Result, class Class, class... Types>
List<const First&, Types...> listed_for(Result (Class::*)(const First&, Types...) const);

template <class Callable>
concept IsFunction = requires(Callable& callable) { errors::listed(callable); };
template <class Callable>
concept HasOneOperator = requires { errors::listed(&Callable::operator()); };
template <class Callable, class First>
concept HasOperatorFor = requires { errors::listed_for<First>(&Callable::operator()); };

/// A `List` of a callable's parameters, or nullptr if it is generic or is no callable.
template <class Callable>
auto parameters_of() {
  if constexpr (IsFunction<Callable>) {
    return decltype(errors::listed(std::declval<Callable&>()))();
  } else if constexpr (HasOneOperator<Callable>) {
    return decltype(errors::listed(&Callable::operator()))();
  } else if constexpr (HasOperatorFor<Callable, CudaChunk>) {
    return decltype(errors::listed_for<CudaChunk>(&Callable::operator()))();
  } else if constexpr (HasOperatorFor<Callable, HostChunk>) {
    return decltype(errors::listed_for<HostChunk>(&Callable::operator()))();
  } else {
    return nullptr;
  }
}

/// What is wrong if a parameter cannot take `Given`: a stage's argument, or an element.
template <class Given, class Parameter>
inline constexpr Fault fault_of = Fault::element;
template <class T, class Parameter>
inline constexpr Fault fault_of<const T&, Parameter> =
    std::is_convertible_v<T&, Parameter> ? Fault::read_only : Fault::element;
template <class T, class Parameter>
inline constexpr Fault fault_of<Items<T>, Parameter> =
    std::is_const_v<T> ? Fault::input : Fault::output;
template <class T, class Parameter>
inline constexpr Fault fault_of<Span<T>, Parameter> =
    std::is_const_v<T> ? Fault::constant : Fault::result;
template <class T, class Parameter>
inline constexpr Fault fault_of<Appender<T>, Parameter> = Fault::append;
template <class T, class Parameter>
inline constexpr Fault fault_of<Columns<T>, Parameter> = Fault::columns;
template <class Parameter>
inline constexpr Fault fault_of<AnyItems, Parameter> = Fault::any;
template <class Parameter>
inline constexpr Fault fault_of<std::span<const AnyItems>, Parameter> = Fault::list;

template <class Given, class Parameter>
inline constexpr bool differs_in_element = false;
template <template <class> class View, class T, class U>
inline constexpr bool differs_in_element<View<T>, View<U>> =
    !std::is_same_v<const T, const U> && (std::is_const_v<U> || !std::is_const_v<T>);

/// Names the first binding that does not suit its parameter, counting from `binding`.
template <std::size_t binding>
auto compare(List<> /*given*/, List<> /*parameters*/) {
  static_assert(binding == 0,
                "the parameters suit the bindings, but the function cannot be called: its call "
                "operator has to be public, and that of an elementwise functor const");
  return Named();
}

template <std::size_t binding, class Given, class... Rest>
auto compare(List<Given, Rest...> /*given*/, List<> /*parameters*/) {
  return wrong<binding, Fault::no_parameter, Given, void>();
}

template <std::size_t binding, class Parameter, class... Rest>
auto compare(List<> /*given*/, List<Parameter, Rest...> /*parameters*/) {
  return wrong<binding, Fault::no_binding, void, Parameter>();
}

template <std::size_t binding, class Given, class... Rest, class Parameter, class... Others>
auto compare(List<Given, Rest...> /*given*/, List<Parameter, Others...> /*parameters*/) {
  if constexpr (std::is_convertible_v<Given&, Parameter>) {
    return compare<binding + 1>(List<Rest...>(), List<Others...>());
  } else if constexpr (differs_in_element<Given, std::remove_cvref_t<Parameter>>) {
    return wrong<binding, Fault::element_type, Given, Parameter>();
  } else {
    return wrong<binding, fault_of<Given, Parameter>, Given, Parameter>();
  }
}

template <class Given, class FirstParameter, class... Others>
auto check_parameters(Given given, List<FirstParameter, Others...> /*parameters*/) {
  constexpr bool is_chunk = std::is_convertible_v<const CudaChunk&, FirstParameter> ||
                            std::is_convertible_v<const HostChunk&, FirstParameter>;
  static_assert(is_chunk,
                "the stage's first parameter must be const pf::CudaChunk& or const "
                "pf::HostChunk&; a stage launches a kernel, and pf::elementwise makes a stage of "
                "a function of elements");
  if constexpr (is_chunk) return compare<1>(given, List<Others...>());
}

template <class Given>
auto check_parameters(Given given, List<> /*parameters*/) {
  return check_parameters(given, List<void>());
}

template <class BindingsGive>
auto check_parameters(BindingsGive /*given*/, std::nullptr_t /*parameters*/) {
  static_assert(sizeof(BindingsGive) == 0,
                "a stage takes const pf::CudaChunk& or const pf::HostChunk& (not auto), then "
                "one argument for each binding: pf::Items<const T> for an input, pf::Items<T> for "
                "an output or inout, pf::Span<const T> for a constant or resident, pf::Span<T> for "
                "accumulate or carry, pf::Appender<T> for append");
}

/// For a stage that runs on no back end with these arguments.
template <class Stage, class... Arguments>
auto explain_stage() {
  if constexpr (Binding<Stage>) {
    static_assert(!Binding<Stage>, "the stage is missing: it goes before the bindings");
  } else if constexpr (!requires { typename Stage::OnHost; }) {
    return check_parameters(List<Arguments...>(), decltype(parameters_of<Stage>())());
  } else if constexpr (RunsOn<typename Stage::OnCuda, HostChunk, Arguments...> &&
                       !RunsOn<typename Stage::OnCuda, CudaChunk, Arguments...>) {
    static_assert(sizeof(Stage) == 0, "the first stage of pf::overload must take a CudaChunk");
  } else if constexpr (!RunsOn<typename Stage::OnCuda, CudaChunk, Arguments...>) {
    return explain_stage<typename Stage::OnCuda, Arguments...>();
  } else if constexpr (RunsOn<typename Stage::OnHost, CudaChunk, Arguments...>) {
    static_assert(sizeof(Stage) == 0, "the second stage of pf::overload must take a HostChunk");
  } else {
    return explain_stage<typename Stage::OnHost, Arguments...>();
  }
}

/// For a stage that runs on one back end only. If it has a call operator for the `Other` one's
/// chunk, that is wrong, and would never be called.
template <class Stage, class Other, class... Arguments>
void explain_unused_operator() {
  if constexpr (HasOperatorFor<Stage, Other>) {
    check_parameters(List<Arguments...>(),
                     decltype(errors::listed_for<Other>(&Stage::operator()))());
  }
}

/// For the arguments after a stage, of which one is no binding.
template <std::size_t binding, class Next, class... Rest>
auto explain_bindings() {
  if constexpr (Binding<Next>) {
    return explain_bindings<binding + 1, Rest...>();
  } else {
    return wrong<binding, std::is_same_v<Next, JobOptions> ? Fault::options : Fault::not_a_binding,
                 Next, void>();
  }
}

template <class... Before, class Last, class... Parameters>
auto check_functor(List<Before...> before, List<Last> /*last*/, List<Parameters...> parameters) {
  if constexpr (sizeof...(Parameters) > sizeof...(Before)) {
    return compare<1>(List<Before..., Last>(), parameters);
  } else {
    return compare<1>(before, parameters);
  }
}

template <class Before, class Last>
auto check_functor(Before /*before*/, Last /*last*/, std::nullptr_t /*parameters*/) {}

/// An element stays a reference. A `Span` or an `Appender` loses the one that it has on its way.
template <class Given>
using Plain = std::conditional_t<fault_of<std::remove_reference_t<Given>, int> == Fault::element,
                                 Given, std::remove_reference_t<Given>>;

/// For a functor of `elementwise` that can be called neither with nor without the last element.
template <class Functor, class Last, class... Before>
auto explain_functor() {
  using Outcome = decltype(check_functor(List<Plain<Before>...>(), List<Plain<Last>>(),
                                         decltype(parameters_of<Functor>())()));
  static_assert(!std::is_void_v<Outcome>,
                "an elementwise functor takes an element of each binding, or takes "
                "one of each but the last and returns the last");
}

template <class Given>
inline constexpr bool is_writable =
    fault_of<Given, int> == Fault::result || fault_of<Given, int> == Fault::append;
template <class T>
inline constexpr bool is_writable<T&> = !std::is_const_v<T>;

template <class Given, class Parameter>
inline constexpr bool is_copied = false;
template <class T, class Parameter>
inline constexpr bool is_copied<T&, Parameter> =
    !std::is_reference_v<Parameter> && std::is_convertible_v<const T&, Parameter>;

/// Counts from 1, and is 0 if there is none.
template <bool... flags>
inline constexpr std::size_t last_true = 0;
template <bool first, bool... rest>
inline constexpr std::size_t last_true<first, rest...> =
    (first || ... || rest) ? 1 + last_true<rest...> : 0;

/// Names the last writable binding, if the parameters take a copy of each one's element.
template <class... Given, class... Parameters>
  requires(sizeof...(Given) == sizeof...(Parameters))
auto check_writes(List<Given...> /*given*/, List<Parameters...> /*parameters*/) {
  constexpr std::size_t last = last_true<is_writable<Given>...>;
  if constexpr (last > 0 && ((!is_writable<Given> || is_copied<Given, Parameters>) && ...)) {
    return wrong<last, Fault::copied, List<Given...>, List<Parameters...>>();
  }
}

template <class Given, class Unknown>
void check_writes(Given /*given*/, Unknown /*parameters*/) {}

/// False, with a compile error, for a functor of `elementwise` that returns nothing and can
/// change none of the job's results.
template <class Functor, class... Given>
inline constexpr bool has_effect = std::is_void_v<decltype(errors::check_writes(
    List<Plain<Given>...>(), decltype(parameters_of<Functor>())()))>;

/// For a functor of `elementwise` whose `Result` cannot go to the last binding.
template <std::size_t binding, class Last, class Result>
auto explain_result() {
  if constexpr (std::is_void_v<Result>) {
    return wrong<binding, Fault::no_parameter, Last, void>();
  } else if constexpr (std::is_const_v<std::remove_reference_t<Last>>) {
    return wrong<binding, Fault::read_only, Last, Result>();
  } else {
    return wrong<binding, Fault::returned, Last, Result>();
  }
}

template <class T>
concept PointerOrNumber =
    std::is_pointer_v<std::remove_cvref_t<T>> || std::is_arithmetic_v<std::remove_cvref_t<T>>;

template <class FirstArgument>
auto explain_range() {
  static_assert(!std::is_pointer_v<std::remove_cvref_t<FirstArgument>>,
                "a binding's first argument is a pointer, so two more must follow: the number of "
                "items, and the length of each");
  static_assert(!std::is_arithmetic_v<std::remove_cvref_t<FirstArgument>>,
                "a binding's first argument is a number, but must be a range; let the stage "
                "capture a number that it reads, and bind one that it sums with pf::accumulate");
  return ItemBinding<const float>({});
}

}  // namespace errors
}  // namespace planeflow::detail

// Forms that are mistakes, and for which the compiler would only list the right ones. Their first
// template parameter keeps them from a call such as `input<float>(source)`.
namespace planeflow {

template <int = 0, detail::errors::PointerOrNumber T>
auto input(T&& /*data*/, std::size_t /*count*/ = 0) {
  return detail::errors::explain_range<T>();
}

template <int = 0, detail::errors::PointerOrNumber T>
auto output(T&& /*data*/, std::size_t /*count*/ = 0) {
  return detail::errors::explain_range<T>();
}

template <int = 0, detail::errors::PointerOrNumber T>
auto inout(T&& /*data*/, std::size_t /*count*/ = 0) {
  return detail::errors::explain_range<T>();
}

template <int = 0, detail::errors::PointerOrNumber T>
auto constant(T&& /*data*/, std::size_t /*count*/ = 0) {
  return detail::errors::explain_range<T>();
}

}  // namespace planeflow
