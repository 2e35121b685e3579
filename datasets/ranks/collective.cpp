#include "ranks/collective.hpp"

#include <exception>
#include <filesystem>
#include <new>

#include <planeflow/error.hpp>

namespace planeflow::datasets {
namespace {

/// The first byte of a message is this, or else a failure's `Error::Kind`.
constexpr char success = 'S';

std::string failure_message(Error::Kind kind, const std::string& cause) {
  return static_cast<char>(kind) + cause;
}

}  // namespace

std::vector<std::string> gather_results(Ranks& ranks, const std::function<std::string()>& step) {
  std::string own;
  std::exception_ptr failure;
  try {
    try {
      own = success + step();
    } catch (const std::filesystem::filesystem_error& error) {
      throw Error(Error::Kind::io,
                  "cannot use " + error.path1().string() + ": " + error.code().message());
    }
  } catch (const Error& error) {
    own = failure_message(error.kind(), error.what());
    failure = std::current_exception();
  } catch (const std::bad_alloc&) {
    own = failure_message(Error::Kind::out_of_memory, "out of memory");
    failure = std::current_exception();
  } catch (const std::exception& error) {
    own = failure_message(Error::Kind::invalid_data, error.what());
    failure = std::current_exception();
  } catch (...) {
    own = failure_message(Error::Kind::invalid_data, "an exception of an unknown type");
    failure = std::current_exception();
  }
  std::vector<std::string> results = ranks.gather(own);
  if (failure) std::rethrow_exception(failure);
  for (std::size_t rank = 0; rank < results.size(); ++rank) {
    const char outcome = results[rank].front();
    results[rank].erase(0, 1);
    if (outcome == success) continue;
    throw Error(static_cast<Error::Kind>(outcome),
                "rank " + std::to_string(rank) + ": " + results[rank]);
  }
  return results;
}

void on_all_ranks(Ranks& ranks, const std::function<void()>& step) {
  gather_results(ranks, [&] {
    step();
    return std::string();
  });
}

std::string on_first_rank(Ranks& ranks, const std::function<std::string()>& step) {
  return gather_results(ranks, [&] { return ranks.rank() == 0 ? step() : std::string(); }).front();
}

}  // namespace planeflow::datasets
