// .npz, MATLAB and HDF5 files: which of their arrays are read, and at what rate.

#include "readers/arrays/variables.hpp"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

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

std::string with_shape(const Variable& variable) {
  std::vector<std::string> facts;
  if (!variable.shape.empty()) facts.push_back(fmt::to_string(fmt::join(variable.shape, " x ")));
  if (!variable.other.empty()) facts.push_back(variable.other);
  if (facts.empty()) facts.emplace_back("one number");
  return fmt::format("{} ({})", variable.name, fmt::join(facts, ", "));
}

/// Those that can be signals, or else all.
std::string listing(const std::vector<Variable>& all) {
  const bool lists_all = std::ranges::none_of(all, can_be_signals);
  std::vector<std::string> shown;
  std::size_t count = 0;
  for (const Variable& variable : all) {
    if ((lists_all || can_be_signals(variable)) && ++count <= most_listed)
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

std::vector<std::size_t> matching(const std::string& path, const std::vector<Variable>& all,
                                  std::string wanted) {
  if (wanted.size() > 1 && wanted.starts_with('/')) wanted.erase(0, 1);
  if (const auto named = std::ranges::find(all, wanted, &Variable::name); named != all.end()) {
    if (!can_be_signals(*named))
      refuse_data("{}: {} is no array of samples", path, with_shape(*named));
    return {static_cast<std::size_t>(named - all.begin())};
  }
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (can_be_signals(all[index]) && is_covered(all[index], wanted)) found.push_back(index);
  }
  if (found.empty())
    refuse_data("--variable {} matches nothing in {}, which holds {}", wanted, path, listing(all));
  return found;
}

/// In the order of the names, and each once.
std::vector<std::size_t> choose_variables(const std::string& path, const std::vector<Variable>& all,
                                          const std::vector<std::string>& names) {
  if (names.empty()) {
    const auto count = std::ranges::count_if(all, can_be_signals);
    if (count == 0) {
      throw UnrelatedFile(
          fmt::format("{} has no array of samples; it holds {}", path, listing(all)));
    }
    if (count > 1) {
      throw NeedsVariable(fmt::format("{} holds several arrays; choose with --variable among {}",
                                      path, listing(all)));
    }
    return {static_cast<std::size_t>(std::ranges::find_if(all, can_be_signals) - all.begin())};
  }
  std::vector<std::size_t> chosen;
  std::set<std::size_t> seen;
  for (const std::string& name : names) {
    for (const std::size_t index : matching(path, all, name)) {
      if (seen.insert(index).second) chosen.push_back(index);
    }
  }
  return chosen;
}

/// "a.b." for "a.b.c", and then "a." for that.
std::string holder_of(const std::string& name) {
  const std::size_t mark =
      name.size() < 2 ? std::string::npos : name.find_last_of("./", name.size() - 2);
  return name.substr(0, mark + 1);
}

/// The rates that a file's single numbers state, by the struct or group that holds them.
class StatedRates {
 public:
  explicit StatedRates(const std::vector<Variable>& all) {
    for (const Variable& variable : all) {
      const std::string holder = holder_of(variable.name);
      if (variable.other.empty() && is_scalar(variable) && variable.shape.size() <= 3 &&
          names_a_rate(variable.name.substr(holder.size())))
        by_holder_[holder].push_back(&variable);
    }
  }

  /// That of the nearest holder which has any. Two that differ say nothing.
  [[nodiscard]] std::optional<double> of(std::string name) const {
    do {
      name = holder_of(name);
    } while (!name.empty() && !by_holder_.contains(name));
    if (!by_holder_.contains(name)) return std::nullopt;
    std::set<double> rates;
    for (const Variable* variable : by_holder_.at(name)) {
      std::vector<std::string> ignored;
      double rate = 0;
      const StoredArray number = variable->array(ignored);
      if (number.type.kind != DType::Kind::complex) number.open()({}, std::span(&rate, 1));
      if (rate > 0 && std::isfinite(rate)) rates.insert(rate);
    }
    return rates.size() == 1 ? std::optional(*rates.begin()) : std::nullopt;
  }

 private:
  std::map<std::string, std::vector<const Variable*>> by_holder_;
};

/// The contents decide, since .mat names several formats.
std::vector<Variable> list_variables(const std::filesystem::path& path, std::string_view start) {
  constexpr std::size_t matlab_version = 124;
  const std::string_view version = start.substr(std::min(start.size(), matlab_version), 4);
  if (start.starts_with("PK")) return npz_variables(path);
  if (version == std::string_view("\0\2IM", 4)) return hdf5_variables(path, true);
  if (extension_of(path) == ".npz")
    refuse_data("cannot read {}: it is not a zip archive, as a .npz file is", path.string());
  const bool is_matlab = extension_of(path) == ".mat" && !start.starts_with("\x89HDF");
  return is_matlab ? matlab_variables(path) : hdf5_variables(path, false);
}

std::unique_ptr<Reader> open_variables(const std::filesystem::path& path, const Inputs& inputs) {
  const std::string start = first_bytes(detail::File(path));
  if (start.empty()) refuse_data("cannot read {}: it is empty", path.string());
  // As MATLAB's `save -ascii` writes it.
  if (extension_of(path) == ".mat" && is_text(start)) return open_table(path, inputs);
  const std::vector<Variable> all = list_variables(path, start);
  const std::vector<std::size_t> chosen = choose_variables(path, all, inputs.variables);
  const StatedRates rates(all);
  auto reader = std::make_unique<ArrayReader>();
  std::vector<bool> is_chosen(all.size());
  for (const std::size_t index : chosen) {
    StoredArray array = all[index].array(reader->warnings);
    if (!array.sample_rate) array.sample_rate = rates.of(all[index].name);
    reader->add(path, all[index].name, std::move(array), inputs);
    is_chosen[index] = true;
  }
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (!is_chosen[index]) reader->passed_over.push_back(with_shape(all[index]));
  }
  return reader;
}

}  // namespace

// "rate" alone is not among them: in vibration data it is often the shaft's.
bool names_a_rate(std::string name) {
  constexpr std::array<std::string_view, 11> usual{"fs",
                                                   "sr",
                                                   "srate",
                                                   "sfreq",
                                                   "fsample",
                                                   "samplerate",
                                                   "samprate",
                                                   "samplingrate",
                                                   "samplingfreq",
                                                   "samplefrequency",
                                                   "samplingfrequency"};
  std::erase_if(name, [](char letter) { return letter == '_' || letter == ' '; });
  return std::ranges::count(usual, lower_case(std::move(name))) > 0;
}

Format variables_format() {
  return {.extensions = {".npz", ".mat", ".h5", ".hdf5"},
          .open = open_variables,
          .named_extensions = {".hdf", ".he5"}};
}

}  // namespace planeflow::datasets
