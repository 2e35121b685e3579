// Mistakes in a job's arguments, for any compiler. Each has to give one error, with the words of
// the comment above it; messages.py checks that. No two may have the same types, or they give one
// error.

#include <string>
#include <vector>

#include <planeflow/planeflow.hpp>

namespace pf = planeflow;
using In = pf::Items<const float>;
using Out = pf::Items<float>;
using Cuda = const pf::CudaChunk&;
using Host = const pf::HostChunk&;

void kernel(In in, Out out);
void plain_stage(Cuda chunk, In in, float* out);

struct ForBoth {
  void operator()(Cuda chunk, In in, pf::Items<const int> table) const;
  void operator()(Host chunk, In in, pf::Items<const int> table) const;
};

template <class OnCuda, class OnHost>
struct Halves {
  void operator()(Cuda chunk, In in, OnCuda out) const;
  void operator()(Host chunk, In in, OnHost out) const;
};

struct Pair {
  float first;
  float second;
};

template <class Signature>
struct Functor;
template <class Result, class... Parameters>
struct Functor<Result(Parameters...)> {
  PLANEFLOW_HOST_DEVICE Result operator()(Parameters...) const;
};

struct Mutable {
  PLANEFLOW_HOST_DEVICE float operator()(float value);
};

// After an error in a binding, nvcc instantiates no job.
#ifdef JOBS
void stages(pf::Pipeline& pipeline, std::vector<float>& x, std::vector<float>& y,
            std::vector<int>& table, pf::Source& source) {
  // says: binding 2 is an input, so the stage's parameter for it must be pf::Items<const T>
  pipeline.run([](Cuda, Out, Out) {}, pf::output(y), pf::input(x));
  // says: binding 2 is an output or inout
  pipeline.run(plain_stage, pf::input(x), pf::output(y));
  // says: binding 2 is a constant or resident
  pipeline.run(ForBoth(), pf::input(x), pf::constant(table));
  // says: binding 3 has another element type
  pipeline.run([](Host, In, Out, const In&) {}, pf::input(x), pf::output(y), pf::input(table));
  // says: binding 2 is an accumulate or carry
  pipeline.run([](Cuda, In, float&) {}, pf::input(x), pf::accumulate(y[0]));
  // says: binding 2 is an append
  pipeline.run([](Cuda, In, Out) {}, pf::input(x), pf::append(y));
  // says: binding 1 has its type at run time
  pipeline.run([](Cuda, In) {}, pf::input(source));
  // says: binding 1 is a list of bindings
  pipeline.run([](Cuda, In) {}, std::vector<pf::AnyBinding>());
  // says: binding 2 has no parameter
  pipeline.run([](Cuda, In) {}, pf::input(x), pf::output(y));
  // says: binding 3 is missing
  pipeline.run([](Cuda, In, Out, float) {}, pf::input(x), pf::output(y));
  // says: binding 2 is a plain value
  pipeline.run([](Cuda, In, Out) {}, pf::input(x), y);
  // says: binding 3 is the JobOptions
  pipeline.run([](Cuda, In, Out) {}, pf::input(x), pf::output(y), pf::JobOptions());
  // says: the stage is missing
  pipeline.run(pf::input(x), pf::output(y));
  // says: the stage's first parameter must be
  pipeline.run(kernel, pf::input(x), pf::output(y));
  // says: the stage's first parameter must be
  pipeline.run([](pf::CudaChunk&, In) {}, pf::input(x));
  // says: (not auto)
  pipeline.run([](const auto&, Out) {}, pf::output(y));
  // says: binding 2 is an output or inout, so
  pipeline.run(Halves<double*, Out>(), pf::input(x), pf::output(y));
  // says: binding 2 has another element type
  pipeline.run(Halves<Out, pf::Items<int>>(), pf::input(x), pf::output(y));
  // says: the first stage of pf::overload must take a CudaChunk
  pipeline.run(pf::overload([](Host, In) {}, [](Cuda, In) {}), pf::input(x));
  // says: binding 1 is an input
  pipeline.submit(pf::overload([](Cuda, In) {}, [](Host, Out) {}), pf::input(x)).wait();
}

void functors(pf::Pipeline& pipeline, std::vector<float>& x, std::vector<float>& y) {
  // says: binding 1 gives an elementwise functor one element
  pipeline.run(pf::elementwise(Functor<float(In)>()), pf::input(x), pf::output(y));
  // says: binding 1 is an input, which an elementwise functor cannot change
  pipeline.run(pf::elementwise(Functor<void(float&)>()), pf::input(x));
  // says: binding 2 is an input, which an elementwise functor cannot change
  pipeline.run(pf::elementwise(Functor<float(float)>()), pf::output(y), pf::input(x));
  // says: binding 2 is a constant or resident
  pipeline.run(pf::elementwise(Functor<float(float, float)>()), pf::input(x), pf::constant(x),
               pf::output(y));
  // says: binding 2 is the last, and cannot take what the elementwise functor returns
  pipeline.run(pf::elementwise(Functor<Pair(float)>()), pf::input(x), pf::output(y));
  // says: binding 2 has no parameter
  pipeline.run(pf::elementwise(Functor<void(float)>()), pf::input(x), pf::output(y));
  // says: binding 3 is missing
  pipeline.run(pf::elementwise(Functor<float(float, float, int)>()), pf::input(x), pf::output(y));
  // says: binding 2 is an output or inout, but the elementwise functor writes nothing
  pipeline.run(pf::elementwise(Functor<void(float, float)>()), pf::input(x), pf::output(y));
  // says: binding 1 is an output or inout, but the elementwise functor writes nothing
  pipeline.run(pf::elementwise(Functor<void(double, pf::Span<const float>)>()), pf::inout(y),
               pf::constant(x));
  // says: that of an elementwise functor const
  pipeline.run(pf::elementwise(Mutable()), pf::input(x), pf::output(y));
}
#else
void bindings(std::vector<float>& x, std::vector<std::string>& texts) {
  // says: name it first
  pf::input(std::vector<float>(4), 2);
  // says: name it first
  pf::input(std::vector<std::vector<float>>(2));
  // says: into const memory
  pf::output(std::as_const(x));
  // says: consume<T> calls
  pf::consume<float>(1, [](In) {});
  // says: accumulate calls combine(T, T)
  pf::accumulate(x, 0, [](float) { return 0; });
  // says: the second argument of accumulate is the identity
  pf::accumulate(x, std::multiplies<>());
  // says: first argument is a pointer
  pf::output(x.data(), x.size());
  // says: first argument is a number
  pf::constant(2.0F);
  // says: trivially copyable
  pf::constant(texts);
}
#endif
