#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

// The `exec` section of a kubeconfig's user: a program that prints an ExecCredential.
struct CredentialPlugin {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // Extra environment variables, as NAME=VALUE.
  bool is_interactive = false;         // The program gets Kerf's standard input.
  std::string install_hint;            // What to tell a user who lacks the program.
};

struct Credentials {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Millis> expires;  // The time since 1970.
};

// Runs the plugin, and waits long enough for a person to log in. The plugin's output holds secrets,
// so no error message shows it.
Result<Credentials> run_credential_plugin(const CredentialPlugin& plugin);

}  // namespace kerf
