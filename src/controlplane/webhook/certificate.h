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

// A self-signed P-256 certificate for a server with these DNS names and IP addresses, valid from an
// hour ago. It can sign no other.
Result<KeyPair> make_certificate(const std::vector<std::string>& hosts, Millis lifetime);

}  // namespace kerf
