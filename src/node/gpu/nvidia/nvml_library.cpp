#include "node/gpu/nvidia/nvml_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "node/gpu/nvidia/driver_files.h"
#include "node/gpu/own_library_file.h"
#include "node/gpu/rooted_path.h"

namespace kerf {
namespace {

constexpr const char* kLibraryName = "libnvidia-ml.so.1";

template <typename... Arguments>
void find_function(void* library, const char* name, nvml::Status (*&entry)(Arguments...)) {
  entry = reinterpret_cast<nvml::Status (*)(Arguments...)>(dlsym(library, name));
  if (entry == nullptr) entry = [](Arguments...) { return nvml::Status::kFunctionNotFound; };
}

nvml::Api api_of(void* library) {
  nvml::Api api;
#define KERF_NVML_FIND(name, ...) find_function(library, #name, api.name);
  KERF_NVML_FUNCTIONS(KERF_NVML_FIND)
#undef KERF_NVML_FIND
  api.nvmlErrorString =
      reinterpret_cast<decltype(api.nvmlErrorString)>(dlsym(library, "nvmlErrorString"));
  if (api.nvmlErrorString == nullptr) {
    api.nvmlErrorString = [](nvml::Status) { return "an NVML error"; };
  }
  return api;
}

Result<void*> open_library(const std::string& path) {
  if (void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL)) return library;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps one error for each thread.
  return failed("{}", dlerror());
}

nvml::Api api_that_unloads(void* library) {
  nvml::Api api = api_of(library);
  api.library = std::shared_ptr<void>(library, dlclose);
  return api;
}

}  // namespace

Result<nvml::Api> load_nvml(const std::string& driver_root) {
  if (const auto path = find_driver_library(driver_root, kLibraryName)) {
    return open_library(below(driver_root, *path)).map(api_that_unloads);
  }
  const auto library = open_library(kLibraryName);
  if (library) return api_that_unloads(*library);
  return failed(
      "the NVIDIA driver's {} is missing. It is not in {} below {}, nor on the library path ({}). "
      "Install the driver, or name its root with --nvidia-driver-root; in a pod, also mount the "
      "host's root and give --host-root. To try Kerf without a GPU, give --emulate FILE.",
      kLibraryName, fmt::join(driver_library_folders(), ", "), driver_root,
      library.error().message);
}

Result<nvml::Api> load_emulated_nvml(const std::string& gpu_file) {
  const std::string path = own_library_file(kLibraryName);
  void* library = KERF_TRY(open_library(path));
  const auto emulate =
      reinterpret_cast<const char* (*)(const char*)>(dlsym(library, "kerf_emulate"));
  if (emulate == nullptr) return failed("{} is not Kerf's fake NVML library.", path);
  if (const char* problem = emulate(gpu_file.c_str())) return bad_input("{}", problem);
  nvml::Api api = api_of(library);
  find_function(library, "kerf_pcie_root", api.emulated_pcie_root);
  return api;
}

}  // namespace kerf
