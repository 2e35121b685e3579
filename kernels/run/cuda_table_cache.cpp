#include "run/table_cache.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "common/cuda_capture.hpp"
#include "run/stage.hpp"

namespace planeflow::detail {

/// The links' state on one GPU.
class GpuTables {
 public:
  struct Entry {
    std::type_index type;
    std::string key;
    std::shared_ptr<void> value;
    /// A graph has its address, so it is never dropped.
    bool is_in_graph = false;
  };

  /// Null if there is none.
  Entry* find(std::type_index type, std::string_view key) {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return entry.type == type && entry.key == key; });
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &entries_.front();
  }

  Entry& add(Entry entry) { return entries_.emplace_front(std::move(entry)); }

  /// Any stream may be reading an entry, so this waits for the GPU, and drops many at a time.
  void drop_least_used() {
    if (entries_.size() <= most_entries ||
        std::cmp_less_equal(std::ranges::count(entries_, false, &Entry::is_in_graph),
                            most_entries)) {
      return;
    }
    check_cuda(cudaDeviceSynchronize(), "work on the GPU");
    std::size_t count = 0;
    entries_.remove_if(
        [&](const Entry& entry) { return !entry.is_in_graph && ++count > most_entries / 2; });
    version_ = new_version();
  }

  [[nodiscard]] std::size_t version() const { return version_; }

 private:
  static constexpr std::size_t most_entries = 128;

  /// A plan may meet the tables of several GPUs and caches, whose versions have to differ too.
  static std::size_t new_version() {
    std::random_device random;
    return std::uniform_int_distribution<std::size_t>(1)(random);
  }

  /// The most recently used first.
  std::list<Entry> entries_;
  std::size_t version_ = new_version();
};

class TableCache {
 public:
  /// Held while kernels are enqueued, since links change their state on the host.
  std::mutex mutex;
  std::map<int, GpuTables> of_gpu;
};

namespace {

/// Lets this thread allocate and wait while a graph is captured, by it or by another.
class RelaxedCapture {
 public:
  RelaxedCapture() { ignore_cuda(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { ignore_cuda(cudaThreadExchangeStreamCaptureMode(&mode_)); }

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

/// One call's scratch and state.
class CallServices final : public LaneServices {
 public:
  /// It allocates the planned scratch at once, so that the caller's function runs under no lock.
  CallServices(const JobPlan& job, const StreamCall& call, bool is_captured)
      : job_(&job), call_(&call), is_captured_(is_captured) {
    const std::size_t bytes = job.scratch().bytes(Backend::cuda);
    planned_ = {static_cast<std::byte*>(call.allocate(bytes)), bytes};
  }

  void enqueue(int device, GpuTables& tables) {
    tables_ = &tables;
    const std::atomic<bool> is_cancelled = false;
    const std::function<void()> end_decoding = [] {};
    auto chunk = ChunkAccess::make<CudaChunk>(*this, is_cancelled, end_decoding);
    chunk.count = chunk.max_count = job_->plan().signals().count();
    chunk.stream = call_->stream;
    chunk.device = device;
    const bool is_packed = call_->signals.size() == 1;
    const auto samples = [this, is_packed](std::size_t signal) {
      const std::size_t before = is_packed ? job_->plan().signals().start(signal) : 0;
      return static_cast<const std::byte*>(call_->signals[is_packed ? 0 : signal]) +
             before * job_->stored_type().bytes;
    };
    const auto classify = [this](ReadyTile& tile, const JobItem* /*item*/) {
      if (job_->stored_type() != dtype_of<std::int16_t>) tile.size = SampleSize::unknown;
    };
    // What this thread left unchecked earlier is not these kernels' fault.
    cudaGetLastError();
    run_stage(chunk, {*job_,
                      {0, job_->count()},
                      samples,
                      true,
                      static_cast<std::byte*>(call_->planes),
                      nullptr,
                      classify,
                      false,
                      is_packed});
    check_cuda(cudaGetLastError(), "a kernel's launch");
  }

 private:
  void* scratch(std::size_t bytes) override {
    return bytes <= planned_.size() ? std::exchange(planned_, {}).data() : call_->allocate(bytes);
  }

  void give_back(void* /*scratch*/) override {}

  void* state(std::type_index type, std::string_view key,
              const std::function<std::shared_ptr<void>()>& make) override {
    GpuTables::Entry* entry = tables_->find(type, key);
    if (entry == nullptr) {
      std::shared_ptr<void> value = make();
      // The next call may be on another stream.
      if (!is_captured_) check_cuda(cudaStreamSynchronize(call_->stream), "making a table");
      entry = &tables_->add({type, std::string(key), std::move(value)});
    }
    entry->is_in_graph |= is_captured_;
    return entry->value.get();
  }

  const JobPlan* job_;
  const StreamCall* call_;
  bool is_captured_;
  Span<std::byte> planned_;
  GpuTables* tables_ = nullptr;
};

/// Tables cannot be made in a stream that is being captured. So this runs the job on zeros, in a
/// stream and in memory of its own.
class WarmUp {
 public:
  WarmUp() {
    check_cuda(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "cudaStreamCreate");
  }
  WarmUp(const WarmUp&) = delete;
  WarmUp& operator=(const WarmUp&) = delete;

  ~WarmUp() {
    for (void* memory : allocated_) ignore_cuda(cudaFreeAsync(memory, stream_));
    ignore_cuda(cudaStreamSynchronize(stream_));
    ignore_cuda(cudaStreamDestroy(stream_));
  }

  void run(const JobPlan& job, int device, GpuTables& tables) {
    const Lengths& lengths = job.plan().signals();
    const std::size_t sample_bytes = job.stored_type().bytes;
    void* zeros = allocate(lengths.total() * sample_bytes);
    check_cuda(cudaMemsetAsync(zeros, 0, lengths.total() * sample_bytes, stream_),
               "cudaMemsetAsync");
    const StreamCall call{stream_,
                          {zeros},
                          allocate(job.planes().total() * job.chain().planes().bytes),
                          [this](std::size_t bytes) { return allocate(bytes); }};
    CallServices(job, call, false).enqueue(device, tables);
  }

 private:
  void* allocate(std::size_t bytes) {
    void* memory = nullptr;
    check_cuda(cudaMallocAsync(&memory, bytes, stream_), "allocating memory to warm up");
    return allocated_.emplace_back(memory);
  }

  cudaStream_t stream_ = nullptr;
  std::vector<void*> allocated_;
};

}  // namespace

std::shared_ptr<TableCache> make_table_cache() { return std::make_shared<TableCache>(); }

std::size_t enqueue_with(TableCache* cache, const JobPlan& job, const StreamCall& call,
                         std::size_t complete_version) {
  int device = 0;
  check_cuda(cudaGetDevice(&device), "cudaGetDevice");
  const RelaxedCapture relaxed;
  const bool is_captured = is_being_captured(call.stream);
  CallServices services(job, call, is_captured);

  const std::scoped_lock lock(cache->mutex);
  GpuTables& tables = cache->of_gpu[device];
  if (!is_captured) {
    tables.drop_least_used();
  } else if (complete_version != tables.version()) {
    WarmUp().run(job, device, tables);
  }
  services.enqueue(device, tables);
  return tables.version();
}

}  // namespace planeflow::detail
