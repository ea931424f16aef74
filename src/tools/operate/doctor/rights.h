#pragma once

#include <string>
#include <vector>

#include "tools/operate/doctor/survey.h"

// The RBAC rights that are needed to install Kerf, and those that its programs use.
namespace kerf::doctor {

struct Right {
  std::string verb;
  std::string group;
  std::string resource;    // Followed by "/subresource", if there is one.
  std::string name_space;  // Empty means the whole cluster.
  std::string name;        // Empty means every object.

  // Formats the right as `kubectl auth can-i` takes it, such as "list csinodes.storage.k8s.io".
  std::string text() const;

  auto operator<=>(const Right&) const = default;
};

std::vector<Right> rights_to_install(const std::string& name_space);

// The rights that each program needs, which depend on the flags that it runs with.
std::vector<Right> rights_of_scheduler(const Component& scheduler, const std::string& name_space);
std::vector<Right> rights_of_webhook(const Component& webhook, const std::string& name_space);
std::vector<Right> rights_of_agent(const Component& agent, const std::string& name_space);

}  // namespace kerf::doctor
