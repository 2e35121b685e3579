#include "readers/arrays/hdf5_file.hpp"

#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

#include <planeflow/detail/file.hpp>
#include <planeflow/detail/sizes.hpp>

#include "readers/arrays/variables.hpp"
#include "refuse.hpp"

namespace planeflow::datasets {
namespace {

/// Gathers names for the library's iterations, which end when it returns other than 0.
template <class Info>
herr_t gather_link(hid_t /*object*/, const char* name, const Info* info, void* list) {
  auto& links = *static_cast<std::vector<Hdf5Link>*>(list);
  try {
    links.push_back({name});
  } catch (const std::bad_alloc&) {
    return -1;
  }
  if constexpr (std::is_same_v<Info, H5L_info_t>) links.back().type = info->type;
  return links.size() > most_variables ? 1 : 0;
}

herr_t refuse_external_link(const char* /*file*/, const char* /*group*/, const char* /*to_file*/,
                            const char* /*to_object*/, unsigned* /*flags*/, hid_t /*access*/,
                            void* /*data*/) {
  return -1;
}

[[noreturn]] void refuse_held_file(const std::filesystem::path& path) {
  refuse_output(
      "cannot read {}: a program has it open for writing, so some samples may not be there yet; "
      "close it in that program first",
      path.string());
}

}  // namespace

Hdf5File::Hdf5File(const Location& path)
    : Hdf5Session(path, Use::read), path_(path), file_(open_file()) {
  // The program itself may be writing the file through the same library, which then shares it.
  unsigned intent = 0;
  check(HDF5(H5Fget_intent)(file_, &intent));
  if ((intent & H5F_ACC_RDWR) != 0) refuse_held_file(path);
}

// A library that has the file open already, as for h5py, accepts only the same settings for locks.
Hdf5Id Hdf5File::open_file() const {
  if (!path_.is_local()) {
    refuse_data(
        "cannot read {}: HDF5, NetCDF-4, NWB and MATLAB 7.3 are read only from local files; "
        "unpack or download it first",
        path_.string());
  }
  const auto open_with = [this](hid_t access) {
    return HDF5(H5Fopen)(path_.name().c_str(), H5F_ACC_RDONLY, access);
  };
  if (const hid_t id = open_with(H5P_DEFAULT); id >= 0) return Hdf5Id(id);
  const detail::File file(path_);
  if (flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    refuse_held_file(path_);
  // The file system has no locks, or the failure has another cause and comes again.
  const Hdf5Id without_lock = file_access();
  return own(open_with(without_lock));
}

Hdf5Id Hdf5File::open(const Hdf5Address& address) const {
#if H5_VERSION_GE(1, 12, 0)
  H5O_token_t token{};
  std::memcpy(&token, address.data(), sizeof token);
  return own(HDF5(H5Oopen_by_token)(file_, token));
#else
  haddr_t token = 0;
  std::memcpy(&token, address.data(), sizeof token);
  return own(HDF5(H5Oopen_by_addr)(file_, token));
#endif
}

Hdf5Address Hdf5File::address(hid_t object) const {
#if H5_VERSION_GE(1, 12, 0)
  H5O_info2_t info{};
  check(HDF5(H5Oget_info3)(object, &info, H5O_INFO_BASIC));
  const auto& token = info.token;
#else
  H5O_info_t info{};
  check(HDF5(H5Oget_info2)(object, &info, H5O_INFO_BASIC));
  const auto& token = info.addr;
#endif
  static_assert(sizeof token <= sizeof(Hdf5Address));
  Hdf5Address bytes{};
  std::memcpy(bytes.data(), &token, sizeof token);
  return bytes;
}

Hdf5Id Hdf5File::find(hid_t group, const std::string& name) const {
  const Hdf5Id access = own(HDF5(H5Pcreate)(HDF5(H5P_CLS_LINK_ACCESS_ID_g)));
  check(HDF5(H5Pset_elink_cb)(access, refuse_external_link, nullptr));
  return Hdf5Id(HDF5(H5Oopen)(group, name.c_str(), access));
}

Hdf5Id Hdf5File::follow(hobj_ref_t reference) const {
  if (reference == 0) return Hdf5Id(-1);
  return Hdf5Id(HDF5(H5Rdereference2)(file_, H5P_DEFAULT, H5R_OBJECT, &reference));
}

std::vector<Hdf5Link> Hdf5File::links(hid_t group) const {
  std::vector<Hdf5Link> all;
  if (check(HDF5(H5Literate)(group, H5_INDEX_NAME, H5_ITER_INC, nullptr, gather_link<H5L_info_t>,
                             &all)) > 0)
    refuse_data("{} passes the limit of {} variables", path_.string(), most_variables);
  return all;
}

std::string Hdf5File::target(hid_t group, const Hdf5Link& link) const {
  std::string value(4 * detail::KiB, '\0');
  check(HDF5(H5Lget_val)(group, link.name.c_str(), value.data(), value.size() - 2, H5P_DEFAULT));
  if (link.type != H5L_TYPE_EXTERNAL) return value.substr(0, value.find('\0'));
  // A byte of flags, the file's name and the object's name.
  const std::string_view file = &value[1];
  return fmt::format("{} in the file {}", &value[2 + file.size()], file);
}

std::vector<std::size_t> Hdf5File::extents(hid_t dataset) const {
  const Hdf5Id space = own(HDF5(H5Dget_space)(dataset));
  if (HDF5(H5Sget_simple_extent_type)(space) == H5S_NULL) return {0};
  std::array<hsize_t, H5S_MAX_RANK> all{};
  const int rank = check(HDF5(H5Sget_simple_extent_dims)(space, all.data(), nullptr));
  return {all.begin(), all.begin() + rank};
}

Hdf5Values::Hdf5Values(const Hdf5File& file, hid_t object, const char* attribute)
    : file_(&file),
      id_(file.check(HDF5(H5Aexists)(object, attribute)) > 0
              ? file.check(HDF5(H5Aopen)(object, attribute, H5P_DEFAULT))
              : -1),
      is_attribute_(true) {}

Hdf5Values::Hdf5Values(const Hdf5File& file, Hdf5Id object)
    : file_(&file),
      id_(Hdf5File::is_dataset(object) ? object.release() : -1),
      is_attribute_(false) {}

Hdf5Id Hdf5Values::type() const {
  return file_->own(is_attribute_ ? HDF5(H5Aget_type)(id_) : HDF5(H5Dget_type)(id_));
}

H5T_class_t Hdf5Values::kind() const { return *this ? HDF5(H5Tget_class)(type()) : H5T_NO_CLASS; }

std::size_t Hdf5Values::count() const {
  const Hdf5Id space =
      file_->own(is_attribute_ ? HDF5(H5Aget_space)(id_) : HDF5(H5Dget_space)(id_));
  const auto points = static_cast<std::size_t>(HDF5(H5Sget_simple_extent_npoints)(space));
  const std::size_t bytes = std::max<std::size_t>(HDF5(H5Tget_size)(type()), 1);
  return points <= most_variables && points <= 16 * detail::MiB / bytes ? points : 0;
}

void Hdf5Values::read(hid_t type, void* to) const {
  file_->check(is_attribute_ ? HDF5(H5Aread)(id_, type, to)
                             : HDF5(H5Dread)(id_, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, to));
}

std::vector<double> Hdf5Values::numbers() const {
  std::vector<double> all(kind() == H5T_INTEGER || kind() == H5T_FLOAT ? count() : 0);
  if (!all.empty()) read(HDF5(H5T_NATIVE_DOUBLE_g), all.data());
  return all;
}

std::optional<double> Hdf5Values::number() const {
  const std::vector<double> all = numbers();
  return all.size() == 1 ? std::optional(all.front()) : std::nullopt;
}

std::vector<std::string> Hdf5Values::texts() const {
  std::vector<std::string> all(kind() == H5T_STRING ? count() : 0);
  if (all.empty()) return all;
  const Hdf5Id own = type();
  if (HDF5(H5Tis_variable_str)(own) > 0) {
    std::vector<char*> pointers(all.size());
    read(own, static_cast<void*>(pointers.data()));
    for (std::size_t i = 0; i < all.size(); ++i) {
      all[i] = pointers[i] != nullptr ? pointers[i] : "";
      HDF5(H5free_memory)(pointers[i]);
    }
    return all;
  }
  const std::size_t width = HDF5(H5Tget_size)(own);
  std::string bytes(all.size() * width, '\0');
  read(own, bytes.data());
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].assign(&bytes[i * width], strnlen(&bytes[i * width], width));
    all[i].erase(all[i].find_last_not_of(' ') + 1);
  }
  return all;
}

std::string Hdf5Values::text() const {
  std::vector<std::string> all = texts();
  return all.empty() ? "" : std::move(all.front());
}

std::vector<hobj_ref_t> Hdf5Values::references() const {
  const bool are_references = *this && HDF5(H5Tequal)(type(), HDF5(H5T_STD_REF_OBJ_g)) > 0;
  std::vector<hobj_ref_t> all(are_references ? count() : 0);
  if (!all.empty()) read(HDF5(H5T_STD_REF_OBJ_g), all.data());
  return all;
}

std::vector<hobj_ref_t> Hdf5Values::first_references() const {
  const bool are_lists =
      kind() == H5T_VLEN &&
      HDF5(H5Tequal)(file_->own(HDF5(H5Tget_super)(type())), HDF5(H5T_STD_REF_OBJ_g)) > 0;
  std::vector<hvl_t> lists(are_lists ? count() : 0);
  if (!lists.empty()) read(file_->own(HDF5(H5Tvlen_create)(HDF5(H5T_STD_REF_OBJ_g))), lists.data());
  std::vector<hobj_ref_t> firsts;
  for (const hvl_t& list : lists) {
    firsts.push_back(list.len > 0 ? *static_cast<const hobj_ref_t*>(list.p) : 0);
    HDF5(H5free_memory)(list.p);
  }
  return firsts;
}

std::vector<std::string> attribute_names(const Hdf5File& file, hid_t object) {
  std::vector<Hdf5Link> all;
  file.check(HDF5(H5Aiterate2)(object, H5_INDEX_NAME, H5_ITER_INC, nullptr, gather_link<H5A_info_t>,
                               &all));
  std::vector<std::string> names;
  for (Hdf5Link& each : all) names.push_back(std::move(each.name));
  return names;
}

}  // namespace planeflow::datasets
