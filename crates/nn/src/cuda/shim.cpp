// What tch does not reach: libtorch's CUDA graphs, its current stream, its precision and its NVRTC.
// A function that can fail returns a message that lasts until the thread's next call, or null.

#include <ATen/Context.h>
#include <ATen/DynamicLibrary.h>
#include <ATen/autocast_mode.h>

#include <stdexcept>
#include <string>

#ifdef WITH_CUDA_HEADERS
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/core/StreamGuard.h>
#endif

#ifdef WITH_CUDA
namespace at::cuda {
int warp_size();
}
#else
#define NVRTC_FILE "libnvrtc.so"
#define HEADERS_PACKAGE "nvidia-cuda-crt"
#endif

template <typename Body>
static const char* guarded(Body body) {
  thread_local std::string message;
  try {
    body();
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    message = message.substr(0, message.find('\n'));
    return message.c_str();
  }
}

extern "C" {

// Linkers drop a library that nothing refers to, and libtorch would then see no GPU.
const void* credence_cuda_anchor() {
#ifdef WITH_CUDA
  return reinterpret_cast<const void*>(&at::cuda::warp_size);
#else
  return nullptr;
#endif
}

// The address of a function of libtorch's own NVRTC, to which only libtorch's run path leads.
// One from a toolkit on the system's path may be of another version of CUDA.
const char* credence_nvrtc_function(const char* name, void** out) {
  return guarded([&] {
    static at::DynamicLibrary library(NVRTC_FILE, nullptr, true);
    // NVRTC has no run path to this part of itself. Outside a wheel the system's path serves.
    [[maybe_unused]] static const char* failure = guarded([] {
      int major, minor;
      reinterpret_cast<int (*)(int*, int*)>(library.sym("nvrtcVersion"))(&major, &minor);
      auto file = "libnvrtc-builtins.so." + std::to_string(major) + "." + std::to_string(minor);
      at::DynamicLibrary builtins(file.c_str(), nullptr, true);
    });
    *out = library.sym(name);
  });
}

// By default cuDNN rounds convolutions to TF32, and may choose algorithms that sum in any order.
void credence_make_cudnn_reproducible() {
  guarded([] {
    at::globalContext().setAllowTF32CuDNN(false);
    at::globalContext().setDeterministicCuDNN(true);
  });
}

// These two set a switch, and give its last position.
bool credence_swap_tf32(bool on) {
  bool before = false;
  guarded([&] {
    before = at::globalContext().allowTF32CuBLAS();
    at::globalContext().setAllowTF32CuBLAS(on);
    at::globalContext().setAllowTF32CuDNN(on);
  });
  return before;
}

// Autocast belongs to the thread. Its cache of cast weights would outlive their update.
bool credence_swap_bf16(bool on) {
  bool before = at::autocast::is_autocast_enabled(at::kCUDA);
  at::autocast::set_autocast_dtype(at::kCUDA, on ? at::kBFloat16 : at::kHalf);
  at::autocast::set_autocast_cache_enabled(!on);
  at::autocast::set_autocast_enabled(at::kCUDA, on);
  return before;
}

#ifdef WITH_CUDA_HEADERS

void* credence_current_stream(int device) { return c10::cuda::getCurrentCUDAStream(device).stream(); }

// Records the work that `body` queues, without running it.
const char* credence_graph_capture(int device, void (*body)(void*), void* argument, void** out) {
  return guarded([&] {
    // The default stream cannot be captured. This guard, unlike the one for CUDA, needs no cudart.
    c10::StreamGuard guard(c10::cuda::getStreamFromPool(false, device));
    auto graph = std::make_unique<at::cuda::CUDAGraph>();
    auto pool = at::cuda::graph_pool_handle();
    graph->capture_begin(pool, cudaStreamCaptureModeThreadLocal);
    body(argument);
    try {
      graph->capture_end();
    } catch (...) {
      // libtorch leaves its allocators and its generator in capture mode. An empty capture that
      // succeeds is the one way to reset the generator.
      guarded([&] { c10::cuda::CUDACachingAllocator::endAllocateToPool(device, pool); });
      guarded([&] { at::getHostAllocator(at::kCUDA)->end_allocate_to_pool(pool); });
      guarded([&] {
        at::cuda::CUDAGraph empty;
        empty.capture_begin({0, 0}, cudaStreamCaptureModeThreadLocal);
        empty.capture_end();
      });
      throw;
    }
    *out = graph.release();
  });
}

const char* credence_graph_replay(void* graph) {
  return guarded([&] { static_cast<at::cuda::CUDAGraph*>(graph)->replay(); });
}

void credence_graph_free(void* graph) { delete static_cast<at::cuda::CUDAGraph*>(graph); }

#else

// Without captures, all work goes to the default stream.
void* credence_current_stream(int) { return nullptr; }

const char* credence_graph_capture(int, void (*)(void*), void*, void**) {
  return "nn was built without CUDA's headers; install " HEADERS_PACKAGE
         " beside torch with pip, in the version of its CUDA, and build nn again";
}

const char* credence_graph_replay(void*) { return "there is no graph"; }

void credence_graph_free(void*) {}

#endif
}
