#include "controlplane/webhook/webhook.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/daemon.h"
#include "controlplane/webhook/certificate_rotation.h"
#include "kerf/cluster_flags.h"
#include "kerf/commands.h"
#include "kerf/workload_flags.h"

namespace kerf {
namespace {

class Webhook final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Admission");
    flags.text(
        "--take-from", "A,B|none", take_from_,
        "Send the GPU pods of these schedulers to Kerf even if they request only whole GPUs.");
    flags.text("--runtime-class", "NAME", options_.runtime_class,
               "Set this RuntimeClass on GPU pods that name none. By default, none is set.");
    flags.text("--toleration", "KEY|none", options_.toleration,
               "Give GPU pods a toleration for the NoSchedule taint with this key.");
    workloads_.declare(flags);
    flags.toggle("--ignore-disruptions", options_.ignores_disruptions,
                 "Give each Job with GPUs the failure policy that keeps preemptions from counting "
                 "against its backoffLimit. By default, only a Job that asks for it gets it.");
    flags.toggle("--tiers", applies_profiles_,
                 "Put the pods that a ColocationProfile selects into its mid or batch tier.");
    flags.group("Server");
    flags.text("--listen", "HOST:PORT", listen_,
               "The address to serve admission reviews, probes and metrics on, over TLS.");
    flags.text("--tls-cert", "FILE", certificate_file_,
               "The PEM certificate, which is reloaded when it changes. Either this and --tls-key, "
               "or --tls-secret, is required.");
    flags.text("--tls-key", "FILE", key_file_, "The PEM private key for --tls-cert.");
    flags.text("--tls-secret", "NAMESPACE/NAME", secret_,
               "Generate and rotate self-signed certificates, and store them in this Secret.");
    flags.texts("--tls-host", "NAME", rotation_.hosts,
                "The host names that the generated certificates are valid for. Required with "
                "--tls-secret.");
    flags.text("--configuration", "NAME", rotation_.configuration,
               "With --tls-secret, the name of the mutating and validating webhook configurations "
               "whose caBundle is kept up to date.");
    flags.number(
        "--rotate-seconds", 2, 366ULL * 86'400, rotate_seconds_,
        "With --tls-secret, how long each certificate is served before the next replaces it.");
    cluster_.declare(flags);
    daemon_.declare(flags);
    flags.example("Serve with your own certificate.",
                  "kerf webhook --tls-cert tls.crt --tls-key tls.key");
    flags.example("Generate and rotate certificates, as the Helm chart does.",
                  "kerf webhook --tls-secret kerf-system/kerf-webhook --tls-host "
                  "kerf-webhook.kerf-system.svc");
  }

  Result<> run() override {
    options_.take_from = split_list(take_from_, ',');
    options_.workload_kinds = KERF_TRY(workloads_.kinds());
    if (options_.toleration == "none") options_.toleration.clear();
    const bool has_files = !certificate_file_.empty() && !key_file_.empty();
    if (has_files == !secret_.empty()) {
      return bad_input("give either --tls-cert and --tls-key, or --tls-secret.");
    }
    return has_files ? run_with_files() : run_with_secret();
  }

 private:
  Result<> run_with_files() {
    const std::atomic<bool>& stop = daemon_.start();
    std::optional<ApiClient> api;
    std::optional<ApiClient> review_api;
    if (Result<ClusterAccess> access = cluster_.access(); access || applies_profiles_) {
      api.emplace(KERF_TRY(std::move(access)));
      review_api.emplace(KERF_TRY(cluster_.access()));
    } else {
      log::warn(
          "going on without reading the cluster's DeviceClasses and owners, so pods with claims or "
          "without GPUs keep their "
          "scheduler: {}",
          access.error().message);
    }
    return run_webhook(
        listen_, options_, {[this] { return read_files(); }, Millis(1000), true},
        {api ? &*api : nullptr, applies_profiles_, review_api ? &*review_api : nullptr}, stop);
  }

  Result<> run_with_secret() {
    const std::vector<std::string> secret = split_list(secret_, '/');
    if (secret.size() != 2) {
      return bad_input("--tls-secret is {}, not NAMESPACE/NAME.", in_quotes(secret_));
    }
    if (rotation_.hosts.empty()) return bad_input("--tls-secret needs --tls-host.");
    rotation_.name_space = secret[0];
    rotation_.secret = secret[1];
    rotation_.period = Millis(1000 * static_cast<std::int64_t>(rotate_seconds_));
    // This certificate is discarded. Making it rejects an invalid --tls-host at startup.
    KERF_TRY(make_certificate(rotation_.hosts, rotation_.period));
    ApiClient api(KERF_TRY(cluster_.access()));
    ApiClient review_api(KERF_TRY(cluster_.access()));
    const Millis every = std::min(Millis(10'000), Millis(rotation_.period.count() / 8));
    return run_webhook(listen_, options_,
                       {[&] { return rotate_certificates(api, rotation_); }, every},
                       {&api, applies_profiles_, &review_api}, daemon_.start());
  }

  Result<KeyPair> read_files() const {
    KeyPair pair;
    pair.certificate_pem = KERF_TRY(read_text_file(certificate_file_));
    pair.key_pem = KERF_TRY(read_text_file(key_file_));
    return pair;
  }

  std::string listen_ = ":8443";
  std::string certificate_file_;
  std::string key_file_;
  std::string secret_;
  bool applies_profiles_ = false;
  RotationOptions rotation_{.configuration = "kerf"};
  std::uint64_t rotate_seconds_ = 30ULL * 86'400;
  std::string take_from_ = "default-scheduler";
  WebhookOptions options_;
  ClusterFlags cluster_;
  WorkloadFlags workloads_;
  Daemon daemon_;
};

}  // namespace

std::unique_ptr<Command> make_webhook_command() { return std::make_unique<Webhook>(); }

}  // namespace kerf
