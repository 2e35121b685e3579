#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "cli/failure.hpp"
#include "ranks/team.hpp"

namespace planeflow::cli {

/// All ranks of the launcher that started this process, or this process alone.
std::unique_ptr<detail::Team> join_team();

/// The exit status and the message for any exception.
Exit as_exit(const std::exception_ptr& failure);

/// A failure that every rank knows of, so that they can end in order and one can tell of it.
class SharedExit : public Exit {
 public:
  using Exit::Exit;
};

/// Every rank runs `step`. If it throws on one, it throws a `SharedExit` on all.
void together(detail::Team& team, const std::function<void()>& step);

}  // namespace planeflow::cli
