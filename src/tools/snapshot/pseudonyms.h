#pragma once

#include <map>
#include <string>
#include <string_view>

namespace kerf {

// Replaces the names in a snapshot, the same one always alike, so that it can be handed on and
// still decides as before. For that the new names sort as the old ones do.
//
// It has to be shown every text once, and then settle(), before it can replace any.
class Pseudonyms {
 public:
  // Whether all within a field of this name tells of hardware or of Kubernetes, and so stays.
  static bool is_public_field(std::string_view field);
  // Whether it holds selectors or what they read, in which only UUIDs can be replaced.
  static bool is_selector_field(std::string_view field);

  std::string replace(std::string_view field, std::string_view text);
  std::string replace_uuids(std::string_view text);
  void assign_pseudonyms();

 private:
  std::map<std::string, std::string, std::less<>> pseudonyms_by_word_;
};

}  // namespace kerf
