#include "controlplane/webhook/certificate.h"

#include <algorithm>
#include <memory>

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "base/text.h"

namespace kerf {
namespace {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

Result<std::string> alternative_names(const std::vector<std::string>& hosts) {
  std::vector<std::string> names;
  for (const std::string& host : hosts) {
    const Owned<ASN1_OCTET_STRING> address(a2i_IPADDRESS(host.c_str()), ASN1_OCTET_STRING_free);
    const auto is_in_a_name = [](char c) {
      return absl::ascii_isalnum(static_cast<unsigned char>(c)) || c == '-' || c == '.';
    };
    if (!address && !std::ranges::all_of(host, is_in_a_name)) {
      return bad_input("{} is neither a DNS name nor an IP address.", in_quotes(host));
    }
    names.push_back((address ? "IP:" : "DNS:") + host);
  }
  return fmt::format("{}", fmt::join(names, ","));
}

bool add_extension(X509* certificate, int kind, const std::string& value) {
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()),
                                        X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

template <typename Write>
std::string as_pem(Write write) {
  const Owned<BIO> buffer(BIO_new(BIO_s_mem()), BIO_vfree);
  char* text = nullptr;
  const long size = write(buffer.get()) == 1 ? BIO_get_mem_data(buffer.get(), &text) : 0;
  return size > 0 ? std::string(text, static_cast<std::size_t>(size)) : "";
}

}  // namespace

Result<KeyPair> make_certificate(const std::vector<std::string>& hosts, Millis lifetime) {
  const std::string names = KERF_TRY(alternative_names(hosts));
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> owner(X509_new(), X509_free);
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  X509* certificate = owner.get();
  if (!key || !owner || !serial || BN_rand(serial.get(), 63, BN_RAND_TOP_ONE, 0) != 1) {
    return failed("OpenSSL cannot make a key");
  }
  // The subject is unique, because several certificates are trusted at once, and some verifiers
  // tell them apart by their subjects alone.
  const std::string subject = fmt::format("kerf-webhook-{:x}", BN_get_word(serial.get()));
  X509_NAME* name = X509_get_subject_name(certificate);
  const bool made =
      X509_set_version(certificate, X509_VERSION_3) == 1 &&
      BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(certificate)) != nullptr &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -3600) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), lifetime.count() / 1000) != nullptr &&
      X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1,
                                 0) == 1 &&
      X509_set_issuer_name(certificate, name) == 1 &&
      X509_set_pubkey(certificate, key.get()) == 1 &&
      add_extension(certificate, NID_subject_alt_name, names) &&
      add_extension(certificate, NID_ext_key_usage, "serverAuth") &&
      add_extension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
      X509_sign(certificate, key.get(), EVP_sha256()) > 0;
  KeyPair pair{
      as_pem([&](BIO* out) { return PEM_write_bio_X509(out, certificate); }), as_pem([&](BIO* out) {
        return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
      })};
  if (!made || pair.certificate_pem.empty() || pair.key_pem.empty()) {
    return failed("OpenSSL cannot make a certificate for {}", names);
  }
  return pair;
}

}  // namespace kerf
