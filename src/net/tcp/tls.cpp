#include "net/tcp/tls.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509.h>

#include <algorithm>
#include <array>
#include <functional>

#include "base/fail.h"

namespace driftless::net {
namespace {

constexpr std::size_t record_bytes = 16 * kib;
/// AES-GCM is safe for about 380 GB under one key (RFC 8446, 5.5), and OpenSSL does not count.
constexpr std::uint64_t bytes_per_key = 1024 * mib;
/// A node's certificate takes about 220 bytes.
constexpr long certificate_bytes = 4096;
constexpr std::string_view exporter_label = "EXPORTER-driftless-binding";
/// The quickest first, given AES instructions.
constexpr const char* cipher_suites = "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256";

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

const unsigned char* raw(ByteView bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

ByteView view(const unsigned char* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

[[noreturn]] void fail_tls(std::string_view what) {
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  fail(ErrorCode::failed, "{} (TLS: {})", what, reason != nullptr ? reason : "closed");
}

void require(bool done) {
  if (!done) {
    fail_tls("cannot set up encryption");
  }
}

std::string protocol_name(unsigned version) { return fmt::format("driftless/{}", version); }

std::string version_list(const std::vector<unsigned>& versions) {
  std::string list;
  for (const unsigned version : versions) {
    list += fmt::format("{}{}", list.empty() ? "" : ", ", version);
  }
  return list;
}

std::optional<NodeId> node_of(const EVP_PKEY* key) {
  NodeId node;
  std::size_t size = NodeId::size;
  auto* out = reinterpret_cast<unsigned char*>(node.data.data());
  if (key == nullptr || EVP_PKEY_get_id(key) != EVP_PKEY_ED25519 ||
      EVP_PKEY_get_raw_public_key(key, out, &size) != 1) {
    return std::nullopt;
  }
  return node;
}

/// Only the key counts. The common name lists the versions, since ALPN tells a client nothing
/// of a server that shares none with it. The serial number tells this process from any other that
/// has, or had, the same key.
Owned<X509> make_certificate(EVP_PKEY* key, const std::string& versions) {
  Owned<X509> certificate(X509_new(), X509_free);
  require(certificate != nullptr);
  X509* made = certificate.get();
  X509_NAME* name = X509_get_subject_name(made);
  const std::uint64_t instance = Random::from_system().next() | 1U;
  require(X509_NAME_add_entry_by_NID(name, NID_commonName, MBSTRING_ASC, raw(versions),
                                     static_cast<int>(versions.size()), -1, 0) == 1 &&
          X509_set_issuer_name(made, name) == 1 &&
          ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), instance) == 1 &&
          ASN1_TIME_set_string(X509_getm_notBefore(made), "700101000000Z") == 1 &&
          ASN1_TIME_set_string(X509_getm_notAfter(made), "99991231235959Z") == 1 &&
          X509_set_pubkey(made, key) == 1 && X509_sign(made, key, nullptr) > 0);
  return certificate;
}

}  // namespace

struct Tls::State {
  const TlsIdentity& identity;
  std::optional<NodeId> expect;
  Owned<SSL> ssl{nullptr, SSL_free};
  NodeId peer;
  std::string refusal;  ///< Why the peer's certificate was refused.

  ByteView input;
  Bytes kept_input;
  Bytes output;
  std::size_t output_consumed = 0;
  Bytes held;  ///< Less than a record of plain text.
  Traffic traffic;
  std::uint64_t next_key_at = bytes_per_key;

  static State& of(SSL* ssl) { return *static_cast<State*>(SSL_get_app_data(ssl)); }
  static State& of(BIO* bio) { return *static_cast<State*>(BIO_get_data(bio)); }

  static int take_input(BIO* bio, char* buffer, std::size_t room, std::size_t* size) {
    State& state = of(bio);
    *size = state.input.copy(buffer, room);
    state.input.remove_prefix(*size);
    state.traffic.received += *size;
    BIO_clear_retry_flags(bio);
    if (*size == 0) {
      BIO_set_retry_read(bio);
    }
    return *size > 0 ? 1 : 0;
  }

  static int give_output(BIO* bio, const char* bytes, std::size_t size, std::size_t* taken) {
    State& state = of(bio);
    state.output.append(bytes, size);
    state.traffic.sent += size;
    *taken = size;
    return 1;
  }

  /// OpenSSL reads and writes a record at a time. These buffers let sockets move sixteen at once.
  static const BIO_METHOD* buffers() {
    static const BIO_METHOD* const method = [] {
      BIO_METHOD* made = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "driftless");
      require(made != nullptr);
      BIO_meth_set_read_ex(made, take_input);
      BIO_meth_set_write_ex(made, give_output);
      BIO_meth_set_ctrl(
          made, [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
      return made;
    }();
    return method;
  }

  /// Replaces chain and date checks. TLS itself makes the peer prove that it has the key.
  static int check_certificate(X509_STORE_CTX* store, void* /*unused*/) {
    const int index = SSL_get_ex_data_X509_STORE_CTX_idx();
    State& state = of(static_cast<SSL*>(X509_STORE_CTX_get_ex_data(store, index)));
    const auto node = node_of(X509_get0_pubkey(X509_STORE_CTX_get0_cert(store)));
    if (!node) {
      state.refusal = "it is not a driftless node";
    } else if (*node == state.identity.node()) {
      state.refusal = "it is this node itself, or a copy that needs 'driftless id renew'";
    } else if (state.expect && *node != *state.expect) {
      state.refusal = fmt::format("another node ({:.8}) has this address", node->hex());
    } else {
      state.peer = *node;
      return 1;
    }
    X509_STORE_CTX_set_error(store, X509_V_ERR_CERT_REJECTED);
    return 0;
  }

  /// With no version in common the handshake goes on, so that each side sees the other's list.
  static int pick_version(SSL* ssl, const unsigned char** name, unsigned char* name_size,
                          const unsigned char* offers, unsigned size, void* /*unused*/) {
    for (const unsigned version : of(ssl).identity.versions()) {
      // OpenSSL has checked that the lengths add up.
      for (unsigned at = 0; at < size; at += 1U + offers[at]) {
        if (view(offers + at + 1, offers[at]) == protocol_name(version)) {
          *name = offers + at + 1;
          *name_size = offers[at];
          return SSL_TLSEXT_ERR_OK;
        }
      }
    }
    return SSL_TLSEXT_ERR_NOACK;
  }

  void encrypt(ByteView plain) {
    if (traffic.sent >= next_key_at) {
      next_key_at = traffic.sent + bytes_per_key;
      SSL_key_update(ssl.get(), SSL_KEY_UPDATE_NOT_REQUESTED);
    }
    std::size_t written = 0;
    if (!plain.empty() && SSL_write_ex(ssl.get(), plain.data(), plain.size(), &written) != 1) {
      fail_tls("cannot encrypt");
    }
  }
};

TlsIdentity::TlsIdentity(const Seed& seed, std::vector<unsigned> versions)
    : versions_(std::move(versions)), context_(SSL_CTX_new(TLS_method()), SSL_CTX_free) {
  std::sort(versions_.begin(), versions_.end(), std::greater<>());
  const Owned<EVP_PKEY> key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, raw(seed.bytes()), Seed::size),
      EVP_PKEY_free);
  require(context_ != nullptr && key != nullptr);
  node_ = *node_of(key.get());

  Bytes offers;
  for (const unsigned version : versions_) {
    offers += static_cast<char>(protocol_name(version).size()) + protocol_name(version);
  }
  SSL_CTX* context = context_.get();
  const auto certificate = make_certificate(key.get(), version_list(versions_));
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_ciphersuites(context, cipher_suites) == 1 &&
          SSL_CTX_set1_groups_list(context, "X25519") == 1 &&
          SSL_CTX_set1_sigalgs_list(context, "ed25519") == 1 &&
          SSL_CTX_use_certificate(context, certificate.get()) == 1 &&
          SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
          SSL_CTX_set_num_tickets(context, 0) == 1 &&
          SSL_CTX_set_alpn_protos(context, raw(offers), static_cast<unsigned>(offers.size())) == 0);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_max_cert_list(context, certificate_bytes);
}

Tls::Tls(const TlsIdentity& identity, Role role, std::optional<NodeId> expect)
    : state_(std::make_unique<State>(State{.identity = identity, .expect = expect})) {
  SSL_CTX* context = identity.context_.get();
  SSL_CTX_set_cert_verify_callback(context, State::check_certificate, nullptr);
  SSL_CTX_set_alpn_select_cb(context, State::pick_version, nullptr);

  state_->ssl.reset(SSL_new(context));
  SSL* ssl = state_->ssl.get();
  require(ssl != nullptr);
  BIO* bio = BIO_new(State::buffers());
  require(bio != nullptr);
  BIO_set_data(bio, state_.get());
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl, bio, bio);
  SSL_set_app_data(ssl, state_.get());
  SSL_set_verify(ssl, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  if (role == Role::client) {
    SSL_set_connect_state(ssl);
  } else {
    SSL_set_accept_state(ssl);
  }
}

Tls::~Tls() = default;
Tls::Tls(Tls&&) noexcept = default;
Tls& Tls::operator=(Tls&&) noexcept = default;

void Tls::set_input(ByteView bytes) {
  if (!state_->input.empty()) {
    fail(ErrorCode::failed, "the peer sent bytes after the end of the encrypted stream");
  }
  state_->input = bytes;
}

void Tls::keep_input() {
  Bytes(state_->input).swap(state_->kept_input);
  state_->input = state_->kept_input;
}

ByteView Tls::output() const { return ByteView(state_->output).substr(state_->output_consumed); }

void Tls::consume_output(std::size_t size) {
  state_->output_consumed += size;
  if (state_->output_consumed == state_->output.size()) {
    state_->output.clear();
    state_->output_consumed = 0;
  }
}

bool Tls::handshake() {
  const int result = SSL_do_handshake(state_->ssl.get());
  if (result == 1) {
    state_->traffic = {};
    return true;
  }
  if (SSL_get_error(state_->ssl.get(), result) == SSL_ERROR_WANT_READ) {
    return false;
  }
  if (state_->refusal.empty()) {
    fail_tls("it does not answer as a driftless node");
  }
  ERR_clear_error();
  fail(ErrorCode::failed, "{}", state_->refusal);
}

const NodeId& Tls::peer() const { return state_->peer; }

std::uint64_t Tls::peer_instance() const {
  const X509* certificate = SSL_get0_peer_certificate(state_->ssl.get());
  std::uint64_t instance = 0;
  if (ASN1_INTEGER_get_uint64(&instance, X509_get0_serialNumber(certificate)) != 1) {
    ERR_clear_error();
  }
  return instance;
}

Digest Tls::binding() const {
  Digest secret;
  auto* out = reinterpret_cast<unsigned char*>(secret.data.data());
  require(SSL_export_keying_material(state_->ssl.get(), out, Digest::size, exporter_label.data(),
                                     exporter_label.size(), nullptr, 0, 0) == 1);
  return secret;
}

std::optional<unsigned> Tls::version() const {
  const unsigned char* name = nullptr;
  unsigned size = 0;
  SSL_get0_alpn_selected(state_->ssl.get(), &name, &size);
  for (const unsigned version : state_->identity.versions()) {
    if (view(name, size) == protocol_name(version)) {
      return version;
    }
  }
  return std::nullopt;
}

std::string Tls::version_mismatch() const {
  std::array<char, ub_common_name + 1> name{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(SSL_get0_peer_certificate(state_->ssl.get())),
                            NID_commonName, name.data(), name.size());
  const std::string_view theirs = name.data();
  const bool is_list =
      !theirs.empty() && theirs.find_first_not_of("0123456789, ") == std::string_view::npos;
  return fmt::format(
      "no common protocol version: this node speaks {} and the peer speaks {}; upgrade driftless "
      "on the older side",
      version_list(state_->identity.versions()), is_list ? theirs : "none");
}

Traffic Tls::traffic() const { return state_->traffic; }

std::size_t Tls::read(std::span<char> buffer) {
  std::size_t size = 0;
  if (SSL_read_ex(state_->ssl.get(), buffer.data(), buffer.size(), &size) == 1) {
    return size;
  }
  const int error = SSL_get_error(state_->ssl.get(), 0);
  if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_ZERO_RETURN) {
    fail_tls("the encrypted stream broke");
  }
  keep_input();
  return 0;
}

void Tls::write(ByteView plain) {
  Bytes& held = state_->held;
  if (held.size() + plain.size() >= record_bytes) {
    const std::size_t top_up = record_bytes - held.size();
    held += plain.substr(0, top_up);
    flush();
    plain.remove_prefix(top_up);
    const std::size_t whole = plain.size() - (plain.size() % record_bytes);
    state_->encrypt(plain.substr(0, whole));
    plain.remove_prefix(whole);
  }
  held += plain;
}

void Tls::flush() {
  state_->encrypt(state_->held);
  state_->held.clear();
}

}  // namespace driftless::net
