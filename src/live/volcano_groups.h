#pragma once

#include <map>
#include <string>

#include "codec/json.h"
#include "kube/write_queue.h"

namespace kerf {

// Volcano's controllers create a job's pods only once a scheduler has set the phase of its PodGroup
// to Inqueue. Waiting pods hold nothing under Kerf, so it lets every one in.
class VolcanoGroups {
 public:
  explicit VolcanoGroups(Api& api) : queue_(api, 4) {}

  void object_changed(const Json& object);
  void object_removed(const std::string& name) { pending_.erase(name); }

  // Only the leader may call it.
  void pump();

 private:
  struct Pending {
    std::string resource_version;
    bool is_being_written = false;
    bool has_subresource = true;  // Older definitions have none for the status.
  };

  void let_in(const std::string& name);

  WriteQueue queue_;
  std::map<std::string, Pending> pending_;  // By "namespace/name".
};

}  // namespace kerf
