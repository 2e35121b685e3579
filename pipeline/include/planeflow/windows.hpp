#pragma once

// Inputs whose items are windows of longer signals. The stage sees each window as an item of its
// own, but samples that a chunk's windows share cross the link once.

#include <cstddef>
#include <initializer_list>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/any_binding.hpp>
#include <planeflow/bindings.hpp>

namespace planeflow {
namespace detail {

AnyBinding windows_by_step(const AnyBinding& signals, std::size_t length, std::size_t step);
AnyBinding windows_at(const AnyBinding& signal, std::size_t length,
                      const std::vector<std::size_t>& starts);

/// Calls `cut` on `signals` as an input, and keeps their type if it is known.
template <class Signals, class Cut>
auto cut_windows(Signals&& signals, const Cut& cut) {
  if constexpr (std::is_same_v<std::remove_cvref_t<Signals>, AnyBinding>) {
    return cut(signals);
  } else if constexpr (Binding<Signals>) {
    using Seen = typename std::remove_cvref_t<Signals>::Argument;
    return cut(signals).template as<std::remove_pointer_t<decltype(Seen().data())>>();
  } else {
    return cut_windows(input(std::forward<Signals>(signals)), cut);
  }
}

}  // namespace detail

/// The windows of `length` samples that start at 0, `step`, 2 `step`... of each signal, signal
/// after signal. A last partial window is left out. `signals` is an input, whose items are the
/// signals, or what `input` takes; a range of plain values is one signal.
template <class Signals>
auto windows(Signals&& signals, std::size_t length, std::size_t step) {
  return detail::cut_windows(std::forward<Signals>(signals), [&](const AnyBinding& whole) {
    return detail::windows_by_step(whole, length, step);
  });
}

/// The windows of one signal that start at these samples, in this order. Each must lie within it.
template <class Signal>
auto windows(Signal&& signal, std::size_t length, const std::vector<std::size_t>& starts) {
  return detail::cut_windows(std::forward<Signal>(signal), [&](const AnyBinding& whole) {
    return detail::windows_at(whole, length, starts);
  });
}

/// The same for a list in braces, where `{5}` would else be taken for a step.
template <class Signal>
auto windows(Signal&& signal, std::size_t length, std::initializer_list<std::size_t> starts) {
  return windows(std::forward<Signal>(signal), length, std::vector(starts));
}

}  // namespace planeflow
