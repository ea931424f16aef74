#include <gtest/gtest.h>

#include "k8s/objects/queue_codec.h"
#include "k8s/objects/recent_use_codec.h"
#include "k8s/objects/scheduling_policy_codec.h"

// These texts are stored in users' clusters, so their formats must not change.
namespace kerf {
namespace {

TEST(StoredFormats, ABindingRecordOfVersion1) {
  const std::string text =
      R"({"version":1,"reservation":"r\"1","gangStart":{"id":"u1","size":3,"next":["u2","u3"]}})";
  const BindingRecord binding_record{"r\"1", GangStart{"u1", 3, {"u2", "u3"}}};
  EXPECT_EQ(decode_binding_record(text), binding_record);
  EXPECT_EQ(encode_binding_record(binding_record), text);
}

TEST(StoredFormats, ABindingRecordOfASpareMember) {
  const std::string text =
      R"({"version":1,"gangStart":{"id":"u1","size":3,"next":["u2"],"spare":true}})";
  const BindingRecord binding_record{"", GangStart{"u1", 3, {"u2"}, true}};
  EXPECT_EQ(decode_binding_record(text), binding_record);
  EXPECT_EQ(encode_binding_record(binding_record), text);
}

TEST(StoredFormats, ABindingRecordThatCannotBeReadIsEmpty) {
  for (const char* text : {"{", R"({"version":2,"reservation":"r"})",
                           R"({"version":1,"reservation":"r","gangStart":{"size":-1}})"}) {
    EXPECT_EQ(decode_binding_record(text), BindingRecord()) << text;
  }
}

TEST(StoredFormats, RecentUseOfVersion1) {
  const std::string text = "{\"version\":1,\"queues\":{\n\"a\":7,\n\"ns/b\":1000000000}}\n";
  const RecentUse use{{"a", 7}, {"ns/b", 1'000'000'000}};
  EXPECT_EQ(decode_recent_use(text).value(), use);
  EXPECT_EQ(encode_recent_use(use), text);
  EXPECT_FALSE(decode_recent_use(R"({"version":2,"queues":{}})"));
}

}  // namespace
}  // namespace kerf
