#include "k8s/client/kubeconfig.h"

#include <gtest/gtest.h>

#include "support/results.h"
#include "support/temp_folder.h"

namespace kerf::test {
namespace {

constexpr const char* kStart = R"(current-context: one
contexts: [{name: one, context: {cluster: c, user: u}}, {name: two, context: {cluster: d}}]
clusters: [{name: c, cluster: {server: "https://c.example/", certificate-authority-data: Q0E=}}]
)";

TEST(Kubeconfig, FilesMergeAndPathsStartFromTheirOwnFile) {
  const TempFolder folder;
  folder.write("users/key.pem", "KEY");
  const std::vector paths = {folder.write("first", kStart), folder.write("users/second", R"(
current-context: two
clusters: [{name: c, cluster: {server: "https://loses.example"}}, {name: d, cluster: {server: "https://d.example"}}]
users: [{name: u, user: {token: secret, client-key: key.pem}}])")};
  const ClusterAccess access = ValueOf(read_kubeconfig(paths, ""));
  EXPECT_EQ(access.endpoint.url, "https://c.example");
  EXPECT_EQ(access.endpoint.ca_pem, "CA");
  EXPECT_EQ(access.endpoint.client_key_pem, "KEY");
  EXPECT_EQ(access.token, "secret");
  EXPECT_EQ(ValueOf(read_kubeconfig(paths, "two")).endpoint.url, "https://d.example");
}

TEST(Kubeconfig, WhatCannotBeUsedIsNamedWithoutShowingSecrets) {
  const TempFolder folder;
  const auto refusal = [&folder](const std::string& users) {
    const std::vector paths = {folder.write("config", kStart + ("users: " + users))};
    return ErrorOf(read_kubeconfig(paths, "")).substr(paths.front().size());
  };
  EXPECT_EQ(refusal("[]"), ": there is no user named \"u\".");
  EXPECT_EQ(refusal("[{name: u, user: {auth-provider: {name: gcp}}}]"),
            ":4: users[0].user[\"auth-provider\"] is not supported. Use a token, a client "
            "certificate or exec.");
  EXPECT_EQ(refusal("[{name: u, user: {client-key-data: '!'}}]"),
            ":4: users[0].user[\"client-key-data\"] is not base64.");
  EXPECT_EQ(refusal(R"([{name: u, user: {token: "a\r\nImpersonate-User: root"}}])"),
            ": the token has a line break or another unprintable character.");
}

TEST(Kubeconfig, AServiceAccountReachesAnIpv6Address) {
  const TempFolder folder;
  const std::string path = folder.write("ca.crt", "CA");
  const std::string mount = path.substr(0, path.rfind('/'));
  EXPECT_EQ(ValueOf(read_service_account(mount, "fd00:10::1", "443")).endpoint.url,
            "https://[fd00:10::1]:443");
  EXPECT_EQ(ValueOf(read_service_account(mount, "10.96.0.1", "443")).endpoint.url,
            "https://10.96.0.1:443");
}

}  // namespace
}  // namespace kerf::test
