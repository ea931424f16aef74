#include "k8s/client/credential_plugin.h"

#include "base/subprocess.h"
#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "k8s/json/json.h"

namespace kerf {

Result<Credentials> run_credential_plugin(const CredentialPlugin& plugin) {
  // Even a plugin without a terminal may be waiting for a login in a browser.
  constexpr Millis kTimeToLogIn{900'000};
  const Result<std::string> output = output_of(plugin.command, plugin.variables, kTimeToLogIn,
                                               {.inherits_input = plugin.is_interactive});
  if (!output) {
    if (plugin.install_hint.empty()) return Failure(output.error());
    return failed("{}. If it is not installed: {}", output.error().message, plugin.install_hint);
  }
  JsonDocument document;
  if (const auto root = document.parse(*output)) {
    const Json status = (*root)["status"];
    Credentials credentials{status["token"].text(), status["clientCertificateData"].text(),
                            status["clientKeyData"].text(),
                            parse_timestamp(status["expirationTimestamp"].text())};
    if (!credentials.token.empty() || !credentials.certificate_pem.empty()) return credentials;
  }
  return failed("{} did not print an ExecCredential", in_quotes(plugin.command.front()));
}

}  // namespace kerf
