#include "controlplane/dashboard/dashboard.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "cli/daemon.h"
#include "controlplane/dashboard/contact_probe.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

// After this time without an answer, the API server counts as silent.
constexpr Millis kSilence{4000};

class ServeDashboard final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Server");
    flags.text("--listen", "HOST:PORT", listen_,
               "The address to serve on. Unless it is a loopback address, visitors must present a "
               "Kubernetes token.");
    flags.toggle("--require-token", requires_token_,
                 "Require a token on a loopback address too, for example behind a proxy.");
    flags.text("--tls-cert", "FILE", certificate_,
               "Serve HTTPS with this PEM certificate. An address that is not loopback needs this "
               "or --plain-http.");
    flags.text("--tls-key", "FILE", key_, "The PEM private key for --tls-cert.");
    flags.toggle("--plain-http", is_plain_,
                 "Allow plain HTTP on an address that is not loopback, for use behind a proxy that "
                 "adds TLS.");
    source_.declare(
        flags,
        "Not supported, because the dashboard shows all namespaces. Use the filter on the page.");
    daemon_.declare(flags);
    flags.example("Show the current cluster at http://127.0.0.1:8484.", "kerf dashboard");
    flags.example("Show a saved snapshot.", "kerf dashboard --snapshot cluster.json");
    flags.example("Serve other machines, over TLS.",
                  "kerf dashboard --listen :8484 --tls-cert tls.crt --tls-key tls.key");
  }

  Result<> run() override {
    if (certificate_.empty() != key_.empty()) {
      return bad_input("give both --tls-cert and --tls-key.");
    }
    const bool uses_tls = !certificate_.empty();
    if (!is_loopback(listen_) && !uses_tls && !is_plain_) {
      return bad_input(
          "visitors send their tokens to an address that is not loopback, so it needs TLS. Give "
          "--tls-cert and --tls-key, or --plain-http if a proxy adds TLS.");
    }
    if (!source_.name_space().empty()) {
      return bad_input("the dashboard shows all namespaces. Use its filter in place of -n.");
    }
    std::unique_ptr<Authorizer> authorizer;
    if (requires_token_ || !is_loopback(listen_)) {
      authorizer = std::make_unique<Authorizer>(KERF_TRY(source_.access()).endpoint);
    }
    Dashboard dashboard(std::move(authorizer), !source_.is_a_file());
    Snapshot first = KERF_TRY(source_.snapshot());
    const Millis true_at = steady_now();
    dashboard.show(std::make_shared<ClusterOverview>(std::move(first)));
    dashboard.note_progress({true_at, steady_now() + kSilence});

    const std::atomic<bool>& stop = daemon_.start();
    HttpServer server = KERF_TRY(
        HttpServer::start({listen_, uses_tls}, std::bind_front(&Dashboard::answer, &dashboard)));
    if (uses_tls) {
      const std::string certificate = KERF_TRY(read_text_file(certificate_));
      const std::string key = KERF_TRY(read_text_file(key_));
      KERF_TRY(server.set_certificate(certificate, key));
    }
    log::info("serving on {}://{}:{}", uses_tls ? "https" : "http",
              listen_.substr(0, listen_.rfind(':')), server.port());
    if (!source_.is_a_file()) redraw_until_stopped(dashboard, stop, true_at);
    while (!stop) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return {};
  }

 private:
  // Keeps the dashboard up to date with the cluster. Redraws are spaced so that they use at most a
  // quarter of a core, and happen only every kMaxInterval while nobody has the page open.
  // `true_at` is when the first overview was true.
  void redraw_until_stopped(Dashboard& dashboard, const std::atomic<bool>& stop, Millis true_at) {
    constexpr Millis kMinInterval{1000};
    constexpr Millis kMaxInterval{30'000};
    ClusterMirror& mirror = source_.mirror();
    ContactProbe probe(source_.api());
    Millis drawn_at = steady_now();
    Millis drawing_time = drawn_at - true_at;
    for (std::uint64_t drawn = mirror.version(); !stop; mirror.poll(Millis(100))) {
      probe.pump();
      const Millis began = steady_now();
      const Millis answered_at = began - (source_.api().now() - probe.answered_at());
      // No request is answered during a redraw.
      const Millis silent_from = answered_at + kSilence + (drawing_time * 2);
      const bool is_current = mirror.is_current() && began < silent_from;
      const bool is_wanted = mirror.version() != drawn && dashboard.is_watched();
      if (is_current &&
          began >= drawn_at + std::max(drawing_time * 3, is_wanted ? kMinInterval : kMaxInterval)) {
        drawn = mirror.version();
        dashboard.show(std::make_shared<ClusterOverview>(mirror.snapshot()));
        drawn_at = steady_now();
        drawing_time = std::min(drawn_at - began, kMaxInterval);
      }
      if (is_current && mirror.version() == drawn) true_at = answered_at;
      dashboard.note_progress({true_at, silent_from, mirror.problem(), mirror.missing_kinds()});
    }
  }

  std::string listen_ = "127.0.0.1:8484";
  bool requires_token_ = false;
  std::string certificate_;
  std::string key_;
  bool is_plain_ = false;
  ClusterSource source_;
  Daemon daemon_;
};

}  // namespace

std::unique_ptr<Command> make_dashboard_command() { return std::make_unique<ServeDashboard>(); }

}  // namespace kerf
