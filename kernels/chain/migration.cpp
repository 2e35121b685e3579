#include <planeflow/detail/migration.hpp>

namespace planeflow::detail {

Chain with_defaults_of_format_1(const Chain& chain) { return chain.with_pcm(false); }

}  // namespace planeflow::detail
