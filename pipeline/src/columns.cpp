#include <planeflow/columns.hpp>

#include <fmt/format.h>

#include <memory>
#include <utility>

#include "base/engine_error.hpp"
#include "plan/bindings.hpp"

namespace planeflow::detail {
namespace {

AnyBinding cut_into_rows(const AnyBinding& values, std::optional<std::size_t> rows) {
  if (!rows) refuse_argument("columns of plain values need the number of rows");
  const std::size_t size = values.lengths().total();
  if (size % *rows != 0) {
    refuse_argument(fmt::format("columns cannot make {} equal rows of {} elements", *rows, size));
  }
  return values.cut(Lengths(*rows, size / *rows));
}

}  // namespace

BindingSpec columns_of(const AnyBinding& matrix, std::optional<std::size_t> rows) {
  if (rows == 0) refuse_argument("columns cannot have 0 rows");
  BindingSpec whole = BindingAccess::spec(matrix.is_flat() ? cut_into_rows(matrix, rows) : matrix);
  if (whole.role > Role::inout || whole.inspect || whole.at<place::Regions>() != nullptr ||
      whole.at<place::Windows>() != nullptr) {
    refuse_argument("columns are cut from a plain input, output or inout");
  }
  if (!whole.halo.empty() || whole.per != 1) {
    refuse_argument("a halo or per of columns comes last, as in columns(x, rows).halo(2, 0)");
  }
  const Lengths of_rows = lengths_of(whole, rows);
  if (of_rows.count() == 0) refuse_argument("columns cannot have 0 rows");
  if (of_rows.ragged()) refuse_argument("columns need rows of equal length");
  if (rows && *rows != of_rows.count()) {
    refuse_argument(fmt::format("columns are to have {} rows, but {} has {} items", *rows,
                                describe_binding({}, whole), of_rows.count()));
  }
  if (auto* equal = std::get_if<EqualItems>(&whole.items)) equal->count = of_rows.count();
  return {.role = whole.role,
          .dtype = whole.dtype,
          .items = EqualItems{of_rows.longest(), of_rows.count()},
          .place = place::Columns{std::make_shared<const BindingSpec>(whole)},
          .resident = whole.resident};
}

BindingSpec columns_as(Role role, BindingSpec columns) {
  BindingSpec whole = *columns.at<place::Columns>()->whole;
  columns.role = whole.role = role;
  columns.place = place::Columns{std::make_shared<const BindingSpec>(std::move(whole))};
  return columns;
}

}  // namespace planeflow::detail
