#pragma once

// A transform or a step is a struct of parameters with a `static Declaration declaration()`. Flags,
// help, recipes and the resume record all come from that.

#include <algorithm>
#include <array>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <planeflow/detail/variant.hpp>
#include <planeflow/parameter.hpp>
#include <planeflow/step.hpp>
#include <planeflow/transform.hpp>

namespace planeflow {

class Chain;

/// The rows of a plane.
struct PlaneRows {
  std::size_t count = 0;
  Axis axis{};
};

/// What reaches a transform or a step from the links before it.
struct Incoming {
  /// In Hz.
  std::optional<double> sample_rate{};
  /// For a step after the transform.
  Meaning meaning{};
  /// Whether the signal's samples are complex.
  bool is_complex = false;
  /// For the constructor of a step after the transform, and empty while the chain has none. It
  /// gives the rows that a long signal has, or nothing if signals need not agree on them.
  std::function<std::optional<PlaneRows>()> rows{};

  /// The rate, for a constructor that cannot do without. If there is none, this throws, and the
  /// chain then says that it `needs_sample_rate`. `asker` is the parameter to name.
  [[nodiscard]] double required_rate(std::string_view asker) const;
  /// A duration in samples, not rounded.
  [[nodiscard]] double exact_samples(Duration duration, std::string_view asker) const;
  /// The same, rounded to nearest. Throws an `Error` unless that is within the bounds.
  [[nodiscard]] std::size_t samples(Duration duration, std::string_view asker, double least = 1,
                                    double most = 0x1p48) const;
};

struct Declaration {
  /// In the order of a chain.
  enum class Kind { signal_step, transform, plane_step };
  /// What readers and front ends have to know of a link before they know the signals' rate.
  enum class Effect { none, mixes_channels, resamples, makes_windows, standardizes, resizes };
  using Implementation =
      std::variant<std::shared_ptr<const SignalCut>, std::shared_ptr<const SignalStep>,
                   std::shared_ptr<const detail::Standardization>, std::shared_ptr<const Transform>,
                   std::shared_ptr<const PlaneStep>, std::shared_ptr<const detail::Averaging>>;

  /// A chain that is known by a name.
  struct Preset {
    std::string name;
    std::string help;
    Chain (*make)() = nullptr;
  };

  /// A transform's is its command, and a step's is its flag.
  std::string name;
  Kind kind = Kind::transform;
  std::string help{};
  std::vector<Parameter> parameters{};
  /// A step's own flag takes its required parameters, with this between them, as in `224x224`.
  char separator = ':';
  std::vector<Preset> presets{};
  Effect effect = Effect::none;

  /// From checked values for all parameters. Throws an `Error` if they do not go together.
  std::function<Implementation(const Values&, const Incoming&)> make{};
  /// The values in the struct that this declares.
  std::function<Values(const void* declared)> values_of{};
  /// Of a transform: `Meaning::is_density`, which `auto` depends on before the rate is known.
  bool (*gives_density)(const Values&) = nullptr;

  /// Throws an `Error` that lists the parameters, if none has this name.
  [[nodiscard]] const Parameter& parameter(std::string_view wanted) const;
  /// The required parameters, from their texts with `separator` between them.
  [[nodiscard]] Values parse_required(std::string_view text) const;
};

/// All that planeflow brings. The steps stand in the order in which a command line applies them.
std::vector<Declaration> built_in_declarations();

template <class T>
concept Declared = requires {
  { T::declaration() } -> std::same_as<Declaration>;
};

namespace detail {

template <class T>
struct WithoutOptional : std::type_identity<T> {};
template <class T>
struct WithoutOptional<std::optional<T>> : std::type_identity<T> {};

/// What a `Value` holds for a member of this type.
template <class T>
using StoredAs = std::conditional_t<
    std::is_enum_v<T>, std::string,
    std::conditional_t<std::is_same_v<T, std::array<double, 2>> || std::is_same_v<T, RowValues>,
                       std::vector<double>, T>>;

/// Tells a transform or a step which back ends its class has code for. An override
/// that is private cannot be named here, and so counts as one too.
struct BackendAccess {
  template <class Base, class Made>
  static void note(Made& made) {
    if constexpr (std::derived_from<Made, Base>) {
      Base& base = made;
      base.has_on_host_ = !requires {
        { &Made::on_host } -> std::same_as<decltype(&Base::on_host)>;
      };
      base.has_on_cuda_ = !requires {
        { &Made::on_cuda } -> std::same_as<decltype(&Base::on_cuda)>;
      };
    }
  }
};

}  // namespace detail

/// Ties a parameter to a member of the struct `T`, which gives its type and its default. A member
/// is a `bool`, `std::size_t`, `double`, `std::string`, `std::vector<double>`, `RowValues`,
/// `Duration`, enum or `std::array<double, 2>`, which is a range, or a `std::optional` of one.
template <class T>
struct Field {
  template <class Member>
  Field(std::string name, Member T::* member, std::string help, ParameterRules rules = {}) {
    using Plain = typename detail::WithoutOptional<Member>::type;
    using Stored = detail::StoredAs<Plain>;
    rules.is_range = std::is_same_v<Plain, std::array<double, 2>>;
    rules.is_row_values = std::is_same_v<Plain, RowValues>;
    get = [member, choices = rules.choices](const T& declared) -> Value {
      const std::optional<Plain> value = declared.*member;
      if (!value) return {};
      if constexpr (std::is_enum_v<Plain>) {
        const auto index = static_cast<std::size_t>(*value);
        return index < choices.size() ? choices[index] : std::to_string(index);
      } else if constexpr (!std::is_same_v<Plain, Stored>) {
        return Stored(value->begin(), value->end());
      } else {
        return *value;
      }
    };
    set = [member, choices = rules.choices](T& declared, const Value& value) {
      const Stored* stored = std::get_if<Stored>(&value);
      if (stored == nullptr) {
        declared.*member = Member{};
      } else if constexpr (std::is_enum_v<Plain>) {
        const auto found = std::find(choices.begin(), choices.end(), *stored);
        declared.*member = static_cast<Plain>(found - choices.begin());
      } else if constexpr (std::is_same_v<Plain, std::array<double, 2>>) {
        declared.*member = Plain{stored->front(), stored->back()};
      } else {
        declared.*member = *stored;
      }
    };
    parameter = {std::move(name),
                 static_cast<Parameter::Type>(Value(std::in_place_type<Stored>).index()),
                 !std::is_same_v<Member, Plain>,
                 rules.required ? Value() : get(T{}),
                 std::move(help),
                 std::move(rules)};
  }

  Parameter parameter;
  std::function<Value(const T&)> get;
  std::function<void(T&, const Value&)> set;
};

/// Declares the struct `T`. `Made` is a `Transform`, `SignalCut`, `SignalStep` or `PlaneStep` that
/// is constructed from `(const T&)` or `(const T&, const Incoming&)`.
///
/// A member `std::optional<double> sample_rate` is no field. It states the rate of the samples that
/// reach `T`, and the chain sets it where it knows that rate.
template <class T, class Made>
Declaration declare(std::string name, std::string help, const std::vector<Field<T>>& fields = {}) {
  Declaration declaration{.name = std::move(name), .help = std::move(help)};
  if (!std::derived_from<Made, Transform>) declaration.kind = Declaration::Kind::signal_step;
  if (std::derived_from<Made, PlaneStep> || std::derived_from<Made, detail::Averaging>)
    declaration.kind = Declaration::Kind::plane_step;
  for (const Field<T>& field : fields) declaration.parameters.push_back(field.parameter);
  declaration.values_of = [fields](const void* declared) {
    Values values;
    for (const Field<T>& field : fields) {
      values[field.parameter.name] = field.get(*static_cast<const T*>(declared));
    }
    return values;
  };
  declaration.make = [fields](const Values& values,
                              const Incoming& incoming) -> Declaration::Implementation {
    T declared{};
    for (const Field<T>& field : fields) field.set(declared, values.at(field.parameter.name));
    if constexpr (requires { declared.sample_rate = incoming.sample_rate; }) {
      declared.sample_rate = incoming.sample_rate;
    }
    std::shared_ptr<Made> made;
    if constexpr (std::constructible_from<Made, const T&, const Incoming&>) {
      made = std::make_shared<Made>(declared, incoming);
    } else {
      made = std::make_shared<Made>(declared);
    }
    detail::BackendAccess::note<Transform>(*made);
    detail::BackendAccess::note<Step>(*made);
    return made;
  };
  return declaration;
}

/// The same declaration, with an effect.
inline Declaration with_effect(Declaration::Effect effect, Declaration declaration) {
  declaration.effect = effect;
  return declaration;
}

}  // namespace planeflow
