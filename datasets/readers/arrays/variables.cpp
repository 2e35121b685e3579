// .npz, MATLAB, HDF5, NetCDF-4 and NWB files: which of their arrays are read, and at what rate.

#include "readers/arrays/variables.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include <planeflow/detail/text.hpp>

#include "readers/arrays/array_reader.hpp"
#include "readers/sniff.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

constexpr std::size_t most_listed = 30;
/// What follows the name of a struct, a group, a cell or an array of structs in a member's name.
constexpr std::string_view member_marks = "./{(";

bool is_scalar(const Variable& variable) {
  return std::ranges::all_of(variable.shape, [](std::size_t extent) { return extent == 1; });
}

bool can_be_signals(const Variable& variable) {
  return variable.other.empty() && !is_scalar(variable) &&
         std::ranges::count(variable.shape, 0U) == 0;
}

/// Whether it is meant when no name is given, or by a pattern.
bool is_candidate(const Variable& variable) {
  return variable.role == Variable::Role::elsewhere ||
         (variable.role == Variable::Role::plain && can_be_signals(variable));
}

std::string with_shape(const Variable& variable) {
  std::vector<std::string> facts;
  if (!variable.shape.empty()) facts.push_back(fmt::to_string(fmt::join(variable.shape, " x ")));
  if (!variable.other.empty()) facts.push_back(variable.other);
  if (facts.empty()) facts.emplace_back("one number");
  return fmt::format("{} ({})", variable.name, fmt::join(facts, ", "));
}

/// The candidates, or else all.
std::string listing(const std::vector<Variable>& all) {
  const bool lists_all = std::ranges::none_of(all, is_candidate);
  std::vector<std::string> shown;
  std::size_t count = 0;
  for (const Variable& variable : all) {
    if ((lists_all || is_candidate(variable)) && ++count <= most_listed)
      shown.push_back(with_shape(variable));
  }
  if (count > most_listed) shown.push_back(fmt::format("and {} more", count - most_listed));
  return shown.empty() ? "nothing" : fmt::to_string(fmt::join(shown, ", "));
}

/// By a pattern, or by the name of what holds it.
bool is_covered(const Variable& variable, const std::string& wanted) {
  const std::string& name = variable.name;
  return fnmatch(wanted.c_str(), name.c_str(), 0) == 0 ||
         (name.size() > wanted.size() && name.starts_with(wanted) &&
          (wanted.ends_with('/') || member_marks.find(name[wanted.size()]) != std::string::npos));
}

/// Picks among a file's variables.
class VariableChoice {
 public:
  VariableChoice(std::string path, const std::vector<Variable>& all)
      : path_(std::move(path)), all_(&all) {}

  /// In the order of the names, and each array once.
  std::vector<std::size_t> chosen(const std::vector<std::string>& names) {
    if (names.empty()) return {require_samples(only_candidate())};
    for (std::size_t index = 0; index < all_->size(); ++index)
      by_name_.emplace((*all_)[index].name, index);
    std::vector<std::size_t> picked;
    std::set<std::size_t> seen;
    for (const std::string& name : names) {
      for (const std::size_t index : matching(name)) {
        if (seen.insert((*all_)[index].same_as.value_or(index)).second)
          picked.push_back(require_samples(index));
      }
    }
    return picked;
  }

 private:
  [[nodiscard]] std::size_t only_candidate() const {
    const auto counts = [](const Variable& each) { return is_candidate(each) && !each.same_as; };
    const auto count = std::ranges::count_if(*all_, counts);
    if (count == 1)
      return static_cast<std::size_t>(std::ranges::find_if(*all_, counts) - all_->begin());
    if (count > 1) {
      throw NeedsVariable(fmt::format("{} holds several arrays; choose with `variables` among {}",
                                      path_, listing(*all_)));
    }
    const auto table = std::ranges::find(*all_, Variable::Role::table, &Variable::role);
    if (table != all_->end()) return static_cast<std::size_t>(table - all_->begin());
    throw UnrelatedFile(
        fmt::format("{} has no array of samples; it holds {}", path_, listing(*all_)));
  }

  [[nodiscard]] std::size_t require_samples(std::size_t index) const {
    const Variable& variable = (*all_)[index];
    if (can_be_signals(variable)) return index;
    if (variable.role == Variable::Role::table) {
      refuse_data(
          "{}: {} can be read only by MATLAB; save its numbers there as a plain array, as with "
          "table2array, or write them with writetable",
          path_, with_shape(variable));
    }
    if (variable.role == Variable::Role::elsewhere) {
      refuse_data("{}: {} is not in this file; name the file that holds it as the input", path_,
                  with_shape(variable));
    }
    refuse_data("{}: {} is no array of samples", path_, with_shape(variable));
  }

  [[nodiscard]] std::vector<std::size_t> matching(std::string wanted) const {
    if (wanted.size() > 1 && wanted.starts_with('/')) wanted.erase(0, 1);
    if (by_name_.contains(wanted)) return {by_name_.lower_bound(wanted)->second};
    const std::string literal = wanted.substr(0, wanted.find_first_of("*?[\\"));
    std::vector<std::size_t> found;
    for (auto next = by_name_.lower_bound(literal);
         next != by_name_.end() && next->first.starts_with(literal); ++next) {
      const Variable& variable = (*all_)[next->second];
      if (is_candidate(variable) && is_covered(variable, wanted)) found.push_back(next->second);
    }
    if (found.empty()) {
      refuse_data("`variables={}` matches nothing in {}, which holds {}", wanted, path_,
                  listing(*all_));
    }
    std::ranges::sort(found);
    return found;
  }

  std::string path_;
  const std::vector<Variable>* all_;
  std::multimap<std::string_view, std::size_t> by_name_;
};

/// The rates that a file's single numbers state, by the struct or group that holds them.
class StatedRates {
 public:
  explicit StatedRates(const std::vector<Variable>& all) {
    for (const Variable& variable : all) {
      if (variable.other.empty() && is_scalar(variable) && variable.shape.size() <= 3 &&
          names_a_rate(variable.name.substr(variable.holder.size())))
        by_holder_[variable.holder].numbers.push_back(&variable);
    }
  }

  /// Gives the array the rate that lies beside it. Two that differ say nothing.
  void give(StoredArray& array, const std::string& holder) {
    const auto found = by_holder_.find(holder);
    if (array.sample_rate || found == by_holder_.end()) return;
    Stated& stated = found->second;
    for (const Variable* variable : std::exchange(stated.numbers, {})) {
      double rate = 0;
      const StoredArray number = variable->array();
      if (number.type.kind != DType::Kind::complex) number.open()({}, std::span(&rate, 1));
      const std::string& unit = number.metadata.unit;
      rate *= unit == "kHz" ? 1e3 : unit == "MHz" ? 1e6 : unit == "GHz" ? 1e9 : 1;
      if (rate > 0 && std::isfinite(rate)) stated.names_by_rate.emplace(rate, variable->name);
    }
    if (stated.names_by_rate.size() != 1) return;
    const auto& [rate, name] = *stated.names_by_rate.begin();
    array.state_rate(rate, "the variable " + name);
  }

 private:
  struct Stated {
    /// Those that have not been read yet.
    std::vector<const Variable*> numbers;
    std::map<double, std::string> names_by_rate;
  };

  std::map<std::string, Stated> by_holder_;
};

/// The contents decide, since .mat names several formats.
std::vector<Variable> list_variables(const Location& path, std::string_view start) {
  constexpr std::size_t matlab_version = 124;
  const std::string_view version = start.substr(std::min(start.size(), matlab_version), 4);
  if (start.starts_with("PK")) return npz_variables(path);
  if (version == std::string_view("\0\2IM", 4)) return hdf5_variables(path, true);
  if (start.starts_with("CDF")) {
    refuse_data(
        "cannot read {}: it is a NetCDF-3 file, and planeflow reads NetCDF-4; convert it with "
        "nccopy -k nc4 FILE NAME.nc",
        path.string());
  }
  if (start.starts_with("\x0e\x03\x13\x01"))
    refuse_data("cannot read {}: it is an HDF4 file; convert it with h4toh5", path.string());
  if (extension_of(path) == ".npz")
    refuse_data("cannot read {}: it is not a zip archive, as a .npz file is", path.string());
  const bool is_matlab = extension_of(path) == ".mat" && !start.starts_with("\x89HDF");
  return is_matlab ? matlab_variables(path) : hdf5_variables(path, false);
}

std::unique_ptr<Reader> open_variables(const Location& path, const Inputs& inputs) {
  const std::string start = first_bytes(OpenFile(path));
  if (start.empty()) refuse_data("cannot read {}: it is empty", path.string());
  // As MATLAB's `save -ascii` writes it.
  if (extension_of(path) == ".mat" && is_text(start)) return open_table(path, inputs);
  const std::vector<Variable> all = list_variables(path, start);
  StatedRates rates(all);
  std::multimap<std::size_t, std::size_t> other_names;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (const auto original = all[index].same_as) {
      other_names.emplace(*original, index);
      other_names.emplace(index, *original);
    }
  }
  auto reader = std::make_unique<ArrayReader>();
  std::vector<bool> is_chosen(all.size());
  for (const std::size_t index : VariableChoice(path.name(), all).chosen(inputs.variables)) {
    StoredArray array = all[index].array();
    rates.give(array, all[index].holder);
    // A rate may lie beside the array, or beside a link to it.
    for (auto [other, end] = other_names.equal_range(index); other != end; ++other) {
      if (array.sample_rate) break;
      StoredArray linked = all[other->second].array();
      rates.give(linked, all[other->second].holder);
      if (linked.sample_rate) array = std::move(linked);
    }
    reader->add(path, all[index].name, std::move(array), inputs);
    is_chosen[all[index].same_as.value_or(index)] = true;
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (is_chosen[all[index].same_as.value_or(index)]) continue;
    reader->passed_over.push_back(with_shape(all[index]));
    if (all[index].role != Variable::Role::table || !inputs.variables.empty()) continue;
    reader->warnings.push_back(fmt::format("{} also holds {}, which only MATLAB can read",
                                           path.string(), with_shape(all[index])));
  }
  return reader;
}

}  // namespace

// "rate" alone is not among them: in vibration data it is often the shaft's.
bool names_a_rate(std::string name) {
  constexpr std::array<std::string_view, 12> usual{
      "fs",           "outputdatarate",  "sr",
      "srate",        "sfreq",           "fsample",
      "samplerate",   "samprate",        "samplingrate",
      "samplingfreq", "samplefrequency", "samplingfrequency"};
  std::erase_if(name, [](char letter) { return letter == '_' || letter == ' '; });
  return std::ranges::count(usual, detail::lower_case(std::move(name))) > 0;
}

Format variables_format() {
  return {.extensions = {".npz", ".mat", ".h5", ".hdf5", ".nc", ".nc4", ".nwb"},
          .open = open_variables,
          .named_extensions = {".hdf", ".he5", ".cdf", ".nxs"}};
}

}  // namespace planeflow::datasets
