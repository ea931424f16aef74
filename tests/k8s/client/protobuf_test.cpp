#include "k8s/client/protobuf.h"

#include <string>

#include <gtest/gtest.h>

namespace kerf {
namespace {

using namespace std::string_literals;

TEST(Protobuf, AFinalizerFollowsTheObjectAndTheRestStays) {
  const std::string head = "k8s\0\x0a\x02ty"s;
  const std::string object(126, 'o');
  EXPECT_EQ(with_finalizer(head + "\x12\x7e" + object + "\x1a\0"s, "z"),
            head + "\x12\x83\x01" + object + "\x0a\x03\x72\x01z\x1a\0"s);
}

TEST(Protobuf, AnythingElseIsRefused) {
  for (const std::string& text :
       {"{}"s, "k8s\0"s, "k8s\0\x12\x05xy"s, "k8s\0\x10\x01"s, "k8s\0\x92"s}) {
    EXPECT_EQ(with_finalizer(text, "z"), std::nullopt);
  }
}

}  // namespace
}  // namespace kerf
