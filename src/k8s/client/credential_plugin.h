#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

// A kubeconfig's `exec`: a program that prints an ExecCredential.
struct CredentialPlugin {
  std::vector<std::string> command;
  std::vector<std::string> variables;  // NAME=VALUE.
  bool is_interactive = false;         // It may prompt, and gets our standard input.
  std::string install_hint;            // What to tell a user who lacks the program.
};

struct Credentials {
  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  std::optional<Millis> expires;  // Since 1970.
};

// Waits long enough for a person to log in. No error shows what the program printed.
Result<Credentials> run_credential_plugin(const CredentialPlugin& plugin);

}  // namespace kerf
