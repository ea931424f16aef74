#include "node/inventory/mps.h"

#include "base/file.h"
#include "base/subprocess.h"
#include "node/config/host_paths.h"
#include "node/gpu/nvidia/driver_files.h"
#include "node/gpu/rooted_path.h"

namespace kerf {
namespace {

constexpr const char* kMpsControlProgram = "nvidia-cuda-mps-control";
constexpr Millis kMpsTimeout{3000};

// A pod has the MPS root mounted at /mps.
std::string seen_in_mps_root(const AgentConfig& config, const std::string& path) {
  const std::string mounted = below("/mps", path);
  return path_exists(mounted) ? mounted : below(config.mps_root, path);
}

}  // namespace

Result<> check_mps_daemon(const AgentConfig& config, const std::string& folder) {
  const std::string pipe = seen_in_mps_root(config, folder + "/pipe");
  const std::string socket_on_host = below(config.mps_root, folder + "/pipe/control");
  if (!path_exists(pipe + "/control")) {
    return failed("no MPS control daemon has made {}", socket_on_host);
  }
  const std::string root = driver_roots(config).seen_by_agent;
  const auto program = find_driver_program(root, kMpsControlProgram);
  if (!program) {
    return failed("the driver below {} has no {} to ask the daemon with; install it",
                  config.driver_root, kMpsControlProgram);
  }
  const auto answer =
      output_of({below(root, *program)}, {"CUDA_MPS_PIPE_DIRECTORY=" + pipe}, kMpsTimeout,
                {.input = "get_default_active_thread_percentage\n", .shows_errors = false});
  if (answer && !answer->empty()) return {};
  return failed("the MPS control daemon of {} does not answer; start it again", socket_on_host);
}

Result<> check_mps_replicas(const AgentConfig& config, const std::string& folder) {
  if (!path_exists(seen_in_mps_root(config, folder + "/.started"))) {
    return failed("it has not started");
  }
  return check_mps_daemon(config, folder);
}

}  // namespace kerf
