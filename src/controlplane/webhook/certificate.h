#pragma once

#include <string>
#include <vector>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

struct KeyPair {
  std::string certificate_pem;
  std::string key_pem;

  bool operator==(const KeyPair&) const = default;
};

// Makes a self-signed P-256 server certificate for these DNS names and IP addresses. It is valid
// from an hour ago, and cannot sign other certificates.
Result<KeyPair> make_certificate(const std::vector<std::string>& hosts, Millis lifetime);

}  // namespace kerf
