// Mutual TLS 1.3 between nodes, through OpenSSL. It works on buffers and does no I/O.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/crypto.h"
#include "sync/wire_events.h"

struct ssl_ctx_st;

namespace driftless::net {

/// A node's certificate and the protocol versions that it speaks.
class TlsIdentity {
 public:
  TlsIdentity(const Seed& seed, std::vector<unsigned> versions);

  [[nodiscard]] const NodeId& node() const { return node_; }
  /// Returns the versions, with the highest first.
  [[nodiscard]] const std::vector<unsigned>& versions() const { return versions_; }

 private:
  friend class Tls;
  NodeId node_;
  std::vector<unsigned> versions_;
  std::shared_ptr<ssl_ctx_st> context_;
};

/// One end of a TLS stream. A fault in the peer's bytes throws `failed`, and is final.
class Tls {
 public:
  enum class Role : std::uint8_t { client, server };

  /// Refuses a peer that is this node, or is not `expect`. `identity` must outlive the stream.
  Tls(const TlsIdentity& identity, Role role, std::optional<NodeId> expect);
  ~Tls();
  Tls(Tls&&) noexcept;
  Tls& operator=(Tls&&) noexcept;

  /// Borrows bytes from the peer, until `handshake` or `read` has used them up or `keep_input` is
  /// called. The previous input must be used up.
  void set_input(ByteView bytes);
  /// Copies what is left of the input.
  void keep_input();
  /// Returns the bytes that are to be sent to the peer.
  [[nodiscard]] ByteView output() const;
  void consume_output(std::size_t size);

  /// Goes as far as the input allows. Returns true once the peer has proved its key.
  bool handshake();

  // The rest is for after the handshake.

  [[nodiscard]] const NodeId& peer() const;
  /// Returns the number that the peer drew when it started.
  [[nodiscard]] std::uint64_t peer_instance() const;
  [[nodiscard]] Digest binding() const;
  /// Returns the highest version that both sides speak, if there is one.
  [[nodiscard]] std::optional<unsigned> version() const;
  /// Names both sides' versions.
  [[nodiscard]] std::string version_mismatch() const;
  [[nodiscard]] Traffic traffic() const;

  /// Decrypts into `buffer`, and returns the size. That is zero if more input is needed.
  std::size_t read(std::span<char> buffer);
  /// Encrypts whole records, and holds the remainder back for the next `write` or `flush`.
  void write(ByteView plain);
  void flush();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace driftless::net
