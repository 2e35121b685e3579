// Lists the arrays of an HDF5 file, which NetCDF-4, NWB and MATLAB's version 7.3 are too: its
// datasets, and the fields of those with records.

#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <utility>

#include "readers/arrays/hdf5_conventions.hpp"
#include "readers/arrays/variables.hpp"
#include "readers/reader.hpp"
#include "refuse.hpp"
#include "writers/hdf5_frame.hpp"

namespace planeflow::datasets {
namespace {

/// The file stays open for as long as one of its variables lives.
struct OpenHdf5 {
  explicit OpenHdf5(const Location& path) : file(path), conventions(file) {}

  Hdf5File file;
  Hdf5Conventions conventions;
};

std::vector<std::string> field_names(const Hdf5File& file, hid_t type) {
  std::vector<std::string> names;
  if (HDF5(H5Tget_class)(type) != H5T_COMPOUND) return names;
  for (int index = 0; index < file.check(HDF5(H5Tget_nmembers)(type)); ++index) {
    char* name = HDF5(H5Tget_member_name)(type, static_cast<unsigned>(index));
    names.emplace_back(name != nullptr ? name : "");
    HDF5(H5free_memory)(name);
  }
  return names;
}

/// What the walks over both kinds of file share.
class Hdf5Listing {
 public:
  explicit Hdf5Listing(const Location& path) : open_(std::make_shared<OpenHdf5>(path)) {}

  std::vector<Variable> all;

 protected:
  [[nodiscard]] const Hdf5File& file() const { return open_->file; }
  [[nodiscard]] Hdf5Conventions& conventions() const { return open_->conventions; }

  void count_visit(std::size_t depth) {
    constexpr std::size_t deepest = 64;
    if (++visits_ + all.size() <= 2 * most_variables && all.size() <= most_variables &&
        depth <= deepest)
      return;
    refuse_data("{} passes the limit of {} variables, or of {} levels", file().path().string(),
                most_variables, deepest);
  }

  /// Adds a variable for the dataset, or one for each of its fields.
  void add_dataset(const Hdf5Address& group, hid_t dataset, Variable variable, bool is_matlab) {
    Hdf5Place place{
        .name = variable.name, .dataset = file().address(dataset), .is_matlab = is_matlab};
    variable.shape = file().extents(dataset);
    if (is_matlab) std::ranges::reverse(variable.shape);
    if (!variable.other.empty()) return all.push_back(variable);
    const Hdf5Id type = file().own(HDF5(H5Dget_type)(dataset));
    const auto member = [&](unsigned index) {
      return file().own(HDF5(H5Tget_member_type)(type, index));
    };
    using FieldNames = std::vector<std::string>;
    const FieldNames fields = field_names(file(), type);
    if (fields.empty()) return add_typed(variable, group, place, type);
    if (fields == FieldNames{"r", "i"} || fields == FieldNames{"real", "imag"}) {
      place.fields = fields;
      return add_typed(variable, group, place, member(0));
    }
    for (unsigned index = 0; index < fields.size(); ++index) {
      place.fields = {fields[index]};
      variable.name = place.name + '.' + fields[index];
      add_typed(variable, group, place, member(index));
    }
  }

 private:
  void add_typed(Variable variable, const Hdf5Address& group, Hdf5Place place, hid_t type) {
    if (const std::optional<DType> dtype = dtype_of_hdf5(type)) {
      place.type =
          place.fields.size() == 2 ? DType{DType::Kind::complex, 2 * dtype->bytes} : *dtype;
      variable.array = [open = open_, group, place] {
        return place.is_matlab ? stored_dataset(open->file, place)
                               : open->conventions.array(group, place);
      };
    } else {
      variable.other = HDF5(H5Tget_class)(type) == H5T_STRING ? "text" : "no numbers";
    }
    all.push_back(std::move(variable));
  }

  std::shared_ptr<OpenHdf5> open_;
  std::size_t visits_ = 0;
};

/// Lists each dataset first under its own name, and then under those that links give it.
class Hdf5Walk : public Hdf5Listing {
 public:
  explicit Hdf5Walk(const Location& path) : Hdf5Listing(path) {
    const Hdf5Id root = file().root();
    if (Hdf5Values(file(), root, hdf5_version_attribute))
      throw UnrelatedFile(fmt::format("{} holds planes that planeflow made", path.string()));
    visit(root, {}, "", "", 0);
    is_in_alias_ = true;
    for (const Alias& alias : std::exchange(aliases_, {})) {
      groups_.clear();
      visit(file().open(alias.object), alias.group, alias.holder, alias.name, 0);
    }
    for (const auto& [index, dataset] : datasets_) {
      if (conventions().is_auxiliary(dataset)) all[index].role = Variable::Role::auxiliary;
    }
  }

 private:
  /// A soft link, or a group's second name.
  struct Alias {
    Hdf5Address object;
    Hdf5Address group;
    std::string holder;
    std::string name;
  };

  /// The object has `name` in `group`, whose own name with a slash is `holder`.
  void visit(hid_t object, const Hdf5Address& group, const std::string& holder,
             const std::string& name, std::size_t depth) {
    count_visit(depth);
    const Hdf5Address address = file().address(object);
    if (Hdf5File::is_dataset(object)) {
      const std::size_t first = all.size();
      conventions().note(file().open(group), name, object);
      add_dataset(group, object, {.name = holder + name, .holder = holder}, false);
      const std::size_t original = first_variables_.emplace(address, first).first->second;
      for (std::size_t index = first; index < all.size(); ++index) {
        if (original != first) all[index].same_as = original + index - first;
        datasets_.emplace_back(index, address);
      }
    } else if (HDF5(H5Iget_type)(object) != H5I_GROUP) {
      return;
    } else if (groups_.insert(address).second) {
      visit_members(object, address, name.empty() ? "" : holder + name + '/', depth);
    } else if (!is_in_alias_) {
      aliases_.push_back({address, group, holder, name});
    }
  }

  void visit_members(hid_t group, const Hdf5Address& address, const std::string& holder,
                     std::size_t depth) {
    for (const Hdf5Link& link : file().links(group)) {
      const Hdf5Id member = file().find(group, link.name);
      if (link.type == H5L_TYPE_HARD) {
        visit(file().check<hid_t>(member), address, holder, link.name, depth + 1);
      } else if (member < 0) {
        const char* what = link.type == H5L_TYPE_SOFT ? "a broken link" : "a link";
        all.push_back({.name = holder + link.name,
                       .other = fmt::format("{} to {}", what, file().target(group, link)),
                       .role = Variable::Role::elsewhere});
      } else if (!is_in_alias_) {
        aliases_.push_back({file().address(member), address, holder, link.name});
      } else if (Hdf5File::is_dataset(member)) {
        visit(member, address, holder, link.name, depth + 1);
      }
    }
  }

  std::set<Hdf5Address> groups_;
  std::vector<Alias> aliases_;
  bool is_in_alias_ = false;
  std::map<Hdf5Address, std::size_t> first_variables_;
  /// The variables that are datasets or their fields.
  std::vector<std::pair<std::size_t, Hdf5Address>> datasets_;
};

/// A struct is a group. A cell is a dataset of references, and so is each field of an array of
/// structs.
class Matlab73Walk : public Hdf5Listing {
 public:
  explicit Matlab73Walk(const Location& path) : Hdf5Listing(path) {
    visit_struct(file().root(), "", 0);
  }

 private:
  void visit(hid_t object, Variable variable, std::size_t depth) {
    count_visit(depth);
    const auto has = [&](const char* name) { return bool(Hdf5Values(file(), object, name)); };
    const std::string kind = Hdf5Values(file(), object, "MATLAB_class").text();
    if (kind == "char") variable.other = "text";
    if (has("MATLAB_sparse")) variable.other = "sparse";
    if (has("MATLAB_object_decode")) mark_as_object(variable, kind);
    if (has("MATLAB_empty")) variable.other = "empty";
    if (!Hdf5File::is_dataset(object)) {
      if (variable.other.empty()) return visit_struct(object, variable.name, depth);
      return all.push_back(std::move(variable));
    }
    if (kind != "cell" || !variable.other.empty())
      return add_dataset({}, object, std::move(variable), true);
    for (std::size_t number = 1; const hobj_ref_t member : references(object)) {
      visit(file().check<hid_t>(file().follow(member)),
            {.name = fmt::format("{}{{{}}}", variable.name, number++), .holder = variable.holder},
            depth + 1);
    }
  }

  void visit_struct(hid_t group, const std::string& name, std::size_t depth) {
    for (const Hdf5Link& field : file().links(group)) {
      // MATLAB's own bookkeeping.
      if (field.name.starts_with('#') || field.type != H5L_TYPE_HARD) continue;
      const Hdf5Id object = file().find(group, field.name);
      const bool has_class = bool(Hdf5Values(file(), file().check<hid_t>(object), "MATLAB_class"));
      const auto members = has_class ? std::vector<hobj_ref_t>() : references(object);
      std::string holder = name.empty() ? "" : name + '.';
      if (members.empty())
        visit(object, {.name = holder + field.name, .holder = holder}, depth + 1);
      for (std::size_t number = 1; const hobj_ref_t member : members) {
        holder = fmt::format("{}({}).", name, number++);
        visit(file().check<hid_t>(file().follow(member)),
              {.name = holder + field.name, .holder = holder}, depth + 1);
      }
    }
  }

  [[nodiscard]] std::vector<hobj_ref_t> references(hid_t object) const {
    return Hdf5Values(file(), file().open(file().address(object))).references();
  }
};

}  // namespace

std::vector<Variable> hdf5_variables(const Location& path, bool is_matlab) {
  if (is_matlab) return std::move(Matlab73Walk(path).all);
  return std::move(Hdf5Walk(path).all);
}

}  // namespace planeflow::datasets
