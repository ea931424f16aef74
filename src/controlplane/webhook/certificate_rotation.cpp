#include "controlplane/webhook/certificate_rotation.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include "base/json_output.h"
#include "base/log.h"
#include "k8s/fields/timestamp.h"
#include "k8s/json/json.h"

namespace kerf {
namespace {

// A certificate's lifetime, in periods. It is made one period before it is served, and a rotation
// may be late.
constexpr int kPeriodsValid = 4;

// The contents of the Secret.
struct CertificateRing {
  std::string previous_pem;
  KeyPair current;
  KeyPair next;
  Millis current_expires;
  Millis next_expires;
  Millis rotate_at;
  std::string hosts;
};

Result<Json> fetch(ApiClient& api, HttpRequest request, JsonDocument& document) {
  const std::string path = request.path;
  request.timeout = Millis(5000);
  const Result<Json> object = parse_response(api.call(std::move(request)), document);
  if (!object) return failed("{}: {}", path, object.error().message);
  return *object;
}

Result<CertificateRing> decode_ring(const Json& data) {
  const auto text = [&data](std::string_view key) {
    std::string bytes;
    return absl::Base64Unescape(data[key].text(), &bytes) ? bytes : "";
  };
  const auto time = [&](std::string_view key) {
    return parse_timestamp(text(key)).value_or(Millis());
  };
  if (!data.fields().empty() && text("version") != "1") {
    return failed("the Secret holds something other than Kerf's certificates of version 1");
  }
  return CertificateRing{text("previous.crt"),
                         {text("tls.crt"), text("tls.key")},
                         {text("next.crt"), text("next.key")},
                         time("expires"),
                         time("next-expires"),
                         time("turn-at"),
                         text("hosts")};
}

JsonValue encode_ring(const CertificateRing& ring) {
  const std::map<std::string, std::string> plain = {
      {"version", "1"},
      {"previous.crt", ring.previous_pem},
      {"tls.crt", ring.current.certificate_pem},
      {"tls.key", ring.current.key_pem},
      {"next.crt", ring.next.certificate_pem},
      {"next.key", ring.next.key_pem},
      {"expires", format_timestamp(ring.current_expires)},
      {"next-expires", format_timestamp(ring.next_expires)},
      {"turn-at", format_timestamp(ring.rotate_at)},
      {"hosts", ring.hosts}};
  JsonValue data;
  for (const auto& [key, value] : plain) data[key] = absl::Base64Escape(value);
  return data;
}

Result<> rotate(CertificateRing& ring, const RotationOptions& options) {
  const Millis now = wall_now();
  const Millis lifetime = options.period * kPeriodsValid;
  ring.previous_pem = std::move(ring.current.certificate_pem);
  ring.current = std::exchange(ring.next, KERF_TRY(make_certificate(options.hosts, lifetime)));
  ring.current_expires = std::exchange(ring.next_expires, now + lifetime);
  ring.rotate_at = now + options.period;
  return {};
}

// Sets the CA bundle of each webhook in the configuration at `path`, where it differs.
Result<> publish_trust(ApiClient& api, const std::string& path, const std::string& bundle) {
  JsonDocument document;
  const Json configuration = KERF_TRY(fetch(api, {.path = path}, document));
  JsonValue stale = JsonValue::array();
  for (const Json& webhook : configuration["webhooks"].items()) {
    if (webhook["clientConfig"]["caBundle"].text() == bundle) continue;
    stale.push_back({{"name", webhook["name"].text()}, {"clientConfig", {{"caBundle", bundle}}}});
  }
  if (stale.empty()) return {};
  KERF_TRY(fetch(api, strategic_merge_patch(path, to_json_text({{"webhooks", stale}})), document));
  return {};
}

}  // namespace

Result<KeyPair> rotate_certificates(ApiClient& api, const RotationOptions& options) {
  const std::string path = path_in_namespace(options.name_space, "secrets", options.secret);
  JsonDocument document;
  const Json secret = KERF_TRY(fetch(api, {.path = path}, document));
  CertificateRing ring = KERF_TRY(decode_ring(secret["data"]));
  const std::string hosts = fmt::format("{}", fmt::join(options.hosts, ","));
  if (ring.hosts != hosts ||
      wall_now() >= std::min(ring.rotate_at, ring.current_expires - options.period)) {
    KERF_TRY(rotate(ring, options));
    // On the first start, after a long downtime or with new host names, the certificate that has
    // just become current is unusable too.
    if (std::exchange(ring.hosts, hosts) != hosts || ring.current_expires <= ring.rotate_at) {
      KERF_TRY(rotate(ring, options));
    }
    // If another replica has rotated first, this patch fails with a conflict, and the next call
    // reads that replica's certificates.
    const JsonValue patch = {
        {"metadata", {{"resourceVersion", secret["metadata"]["resourceVersion"].text()}}},
        {"data", encode_ring(ring)}};
    KERF_TRY(fetch(api, merge_patch(path, to_json_text(patch)), document));
    log::info("rotated the certificates");
  }
  const std::string bundle = absl::Base64Escape(ring.previous_pem + ring.current.certificate_pem +
                                                ring.next.certificate_pem);
  for (const char* kind : {"mutating", "validating"}) {
    KERF_TRY(publish_trust(
        api,
        fmt::format("/apis/admissionregistration.k8s.io/v1/{}webhookconfigurations/{}", kind,
                    url_escape(options.configuration)),
        bundle));
  }
  return ring.current;
}

}  // namespace kerf
