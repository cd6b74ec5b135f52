#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/control_record.h"

namespace driftless {

/// What a node's grants that still hold add up to.
struct Rights {
  bool member = false;
  Ranges readable;
  Ranges writable;
};

/// A space's control records in memory, and the access that follows from them. Records are only
/// ever added, so that any order of arrival gives the same answers.
class AccessList {
 public:
  struct Issued {
    Grant grant;
    Signature signature;
  };

  /// Takes a record that `admit` has checked.
  void add(const RecordId& id, const ControlRecord& record);

  [[nodiscard]] const std::map<GrantId, Issued>& grants() const { return grants_; }
  [[nodiscard]] const Grant* grant(const GrantId& id) const;
  /// The grants to `node` that hold, or with `voided` those that do not.
  [[nodiscard]] std::vector<GrantId> grants_of(const NodeId& node, bool voided = false) const;
  /// Those that hold, strongest first, without any whose access an earlier one includes.
  [[nodiscard]] std::vector<GrantId> widest_grants_of(const NodeId& node) const;
  /// From the owner down to a known grant.
  [[nodiscard]] std::vector<ControlRecord> chain(const GrantId& id) const;
  [[nodiscard]] Rights rights_of(const NodeId& node) const;

  /// The revocation or closing that voids a known grant, if any does.
  [[nodiscard]] std::optional<RecordId> voided_by(const GrantId& id) const;
  /// The same for a grant that need not be known, leaving its ancestors aside.
  [[nodiscard]] std::optional<RecordId> directly_voided_by(const GrantId& id,
                                                           const Grant& grant) const;
  /// A revocation or closing.
  [[nodiscard]] const ControlRecord* verdict(const RecordId& id) const;
  [[nodiscard]] bool is_closed(const GrantId& invite) const { return closings_.contains(invite); }

  /// The author and the node behind a known writer.
  [[nodiscard]] AuthorId author_of(const GrantId& writer) const;
  [[nodiscard]] NodeId node_of(const GrantId& writer) const;

  /// Revoked nodes' records are among them.
  [[nodiscard]] const std::map<NodeId, AddressRecord>& addresses() const { return addresses_; }
  [[nodiscard]] const AddressRecord* address_of(const NodeId& node) const;

 private:
  std::map<GrantId, Issued> grants_;
  std::multimap<NodeId, GrantId> node_grants_;
  std::map<RecordId, ControlRecord> verdicts_;
  std::map<GrantId, RecordId> revocations_;
  std::multimap<GrantId, RecordId> closings_;
  std::map<NodeId, AddressRecord> addresses_;
};

}  // namespace driftless
