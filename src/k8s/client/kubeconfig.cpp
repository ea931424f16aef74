#include "k8s/client/kubeconfig.h"

#include <algorithm>
#include <deque>
#include <filesystem>
#include <functional>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <unistd.h>

#include "base/environment.h"
#include "base/file.h"
#include "base/json_output.h"
#include "base/text.h"
#include "k8s/json/document_file.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

struct ConfigFile {
  std::string path;
  DocumentFile parsed;

  const Json& root() const { return parsed.documents().front(); }
  Result<> check() const { return parsed.check(root()); }
};

// A cluster, context or user, with the file that its relative paths start from.
struct Section {
  const ConfigFile* file;
  Json value;

  std::string path_at(std::string_view key) const {
    const std::string path = value[key].text();
    return path.empty() ? path : (fs::path(file->path).parent_path() / path).string();
  }

  std::string pem_at(const std::string& key) const {
    const std::string data_key = key + "-data";
    std::string pem;
    if (const Json data = value[data_key]; !data.text().empty()) {
      if (!absl::Base64Unescape(data.text(), &pem)) data.reject("is not base64.");
    } else if (const std::string path = path_at(key); !path.empty()) {
      const auto contents = read_file(path);
      if (!contents) value[key].reject("names " + contents.error().message);
      pem = contents.value_or("");
    }
    return pem;
  }
};

Result<Section> find_section(const std::deque<ConfigFile>& files, std::string_view list,
                             std::string_view kind, const std::string& name) {
  for (const ConfigFile& file : files) {
    for (const Json& entry : file.root()[list].items()) {
      if (entry["name"].text() == name) return Section{&file, entry[kind]};
    }
    KERF_TRY(file.check());
  }
  return bad_input("{}: there is no {} named {}.", files.front().path, kind, in_quotes(name));
}

Result<HttpEndpoint> read_cluster(const Section& cluster) {
  HttpEndpoint endpoint{.url = cluster.value["server"].text(),
                        .ca_pem = cluster.pem_at("certificate-authority"),
                        .tls_server_name = cluster.value["tls-server-name"].text(),
                        .proxy_url = cluster.value["proxy-url"].text(),
                        .skip_verification = cluster.value["insecure-skip-tls-verify"].boolean()};
  if (!endpoint.url.starts_with("https://") && !endpoint.url.starts_with("http://")) {
    cluster.value["server"].reject("should be an address that starts with https://.");
  }
  while (endpoint.url.ends_with('/')) endpoint.url.pop_back();
  KERF_TRY(cluster.file->check());
  return endpoint;
}

// Returns whether the plugin's `interactiveMode` gives it the terminal.
bool read_interactive_mode(const Json& mode) {
  const std::string word = mode.exists() ? mode.text() : "IfAvailable";
  const bool has_terminal = isatty(STDIN_FILENO) == 1;
  if (word == "Always" && !has_terminal) {
    mode.reject("is Always, but standard input is not a terminal.");
  } else if (word != "Always" && word != "IfAvailable" && word != "Never") {
    mode.reject("should be Never, IfAvailable or Always.");
  }
  return has_terminal && word != "Never";
}

CredentialPlugin read_plugin(const Section& exec, const HttpEndpoint& cluster) {
  CredentialPlugin plugin{.command = exec.value["args"].texts(),
                          .is_interactive = read_interactive_mode(exec.value["interactiveMode"]),
                          .install_hint = std::string(trimmed(exec.value["installHint"].text()))};
  const std::string program = exec.value["command"].text();
  if (program.empty()) exec.value["command"].reject("is missing.");
  // A bare name is looked for on PATH, and a relative path starts from the kubeconfig.
  plugin.command.insert(plugin.command.begin(),
                        program.find('/') == std::string::npos ? program : exec.path_at("command"));
  for (const Json& variable : exec.value["env"].items()) {
    plugin.variables.push_back(variable["name"].text() + '=' + variable["value"].text());
  }
  JsonValue info = {{"kind", "ExecCredential"},
                    {"apiVersion", exec.value["apiVersion"].text()},
                    {"spec", {{"interactive", plugin.is_interactive}}}};
  if (exec.value["provideClusterInfo"].boolean()) {
    info["spec"]["cluster"] = {{"server", cluster.url},
                               {"certificate-authority-data", absl::Base64Escape(cluster.ca_pem)}};
  }
  plugin.variables.push_back("KUBERNETES_EXEC_INFO=" + to_json_text(info));
  return plugin;
}

Result<> read_user(const Section& user, ClusterAccess& access) {
  if (user.value["exec"].exists()) {
    access.plugin = read_plugin({user.file, user.value["exec"]}, access.endpoint);
  }
  for (const std::string_view key : {"auth-provider", "username", "as"}) {
    if (user.value[key].exists()) {
      user.value[key].reject("is not supported. Use a token, a client certificate or exec.");
    }
  }
  access.endpoint.client_certificate_pem = user.pem_at("client-certificate");
  access.endpoint.client_key_pem = user.pem_at("client-key");
  access.token = KERF_TRY(clean_token(user.value["token"].text(), user.file->path));
  access.token_file = user.path_at("tokenFile");
  if (!access.token_file.empty()) KERF_TRY(read_file(access.token_file));
  return user.file->check();
}

}  // namespace

Result<ClusterAccess> read_service_account(const std::string& folder, const std::string& host,
                                           const std::string& port) {
  const bool ipv6 = host.find(':') != std::string::npos;
  ClusterAccess access{.token_file = folder + "/token"};
  access.endpoint.url = fmt::format("https://{}:{}", ipv6 ? '[' + host + ']' : host, port);
  access.endpoint.ca_pem = KERF_TRY(read_file(folder + "/ca.crt"));
  return access;
}

Result<std::string> clean_token(std::string_view token, std::string_view source) {
  token = trimmed(token);
  if (std::ranges::all_of(token, absl::ascii_isprint)) return std::string(token);
  return bad_input("{}: the token has a line break or another unprintable character.", source);
}

Result<ClusterAccess> read_kubeconfig(std::span<const std::string> paths, std::string context) {
  std::deque<ConfigFile> files;
  for (const std::string& path : paths) {
    const std::string text = KERF_TRY(read_text_file(path));
    DocumentFile parsed = KERF_TRY(DocumentFile::parse(text, path));
    if (parsed.documents().empty()) continue;
    files.push_back({path, std::move(parsed)});
    if (context.empty()) context = files.back().root()["current-context"].text();
    KERF_TRY(files.back().check());
  }
  if (files.empty()) return bad_input("{}: the kubeconfig is empty.", paths.front());
  if (context.empty()) {
    return bad_input("{}: there is no current-context. Set one, or give --context.", paths.front());
  }

  const Section chosen = KERF_TRY(find_section(files, "contexts", "context", context));
  const std::string cluster = chosen.value["cluster"].text();
  const std::string user = chosen.value["user"].text();
  KERF_TRY(chosen.file->check());
  ClusterAccess access{.name_space = chosen.value["namespace"].text()};
  access.endpoint =
      KERF_TRY(find_section(files, "clusters", "cluster", cluster).and_then(read_cluster));
  if (!user.empty()) {
    const Section section = KERF_TRY(find_section(files, "users", "user", user));
    KERF_TRY(read_user(section, access));
  }
  return access;
}

Result<ClusterAccess> find_cluster_access(const std::string& kubeconfig,
                                          const std::string& context) {
  if (!kubeconfig.empty()) return read_kubeconfig({&kubeconfig, 1}, context);
  if (auto paths = split_list(environment("KUBECONFIG"), ':'); !paths.empty()) {
    // Missing files are skipped, unless all are missing; then the error names the first.
    if (std::ranges::any_of(paths, path_exists)) std::erase_if(paths, std::not_fn(path_exists));
    return read_kubeconfig(paths, context);
  }
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  const std::string port = environment("KUBERNETES_SERVICE_PORT");
  // A service account has no contexts, and its cluster may not be the one that was meant.
  if (context.empty() && !host.empty() && !port.empty()) {
    return read_service_account("/var/run/secrets/kubernetes.io/serviceaccount", host, port);
  }
  const std::string usual = environment("HOME") + "/.kube/config";
  if (path_exists(usual)) return read_kubeconfig({&usual, 1}, context);
  if (!context.empty()) {
    return bad_input(
        "there is no kubeconfig to find the context {} in. Give --kubeconfig, or set KUBECONFIG.",
        in_quotes(context));
  }
  return bad_input("no cluster to connect to. Give --kubeconfig, set KUBECONFIG, or run in a pod.");
}

}  // namespace kerf
