#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/control_record.h"

namespace driftless {

/// The combined access that a node's valid grants give it.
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
  /// Returns the valid grants to `node`, or with `voided` the void ones.
  [[nodiscard]] std::vector<GrantId> grants_of(const NodeId& node, bool voided = false) const;
  /// Returns the valid grants, strongest first, without any that an earlier one includes.
  [[nodiscard]] std::vector<GrantId> widest_grants_of(const NodeId& node) const;
  /// Returns the chain of grants from the owner down to a known grant.
  [[nodiscard]] std::vector<ControlRecord> chain(const GrantId& id) const;
  [[nodiscard]] Rights rights_of(const NodeId& node) const;

  /// Returns the revocation or closing that voids a known grant, if any does.
  [[nodiscard]] std::optional<RecordId> voided_by(const GrantId& id) const;
  /// Does the same for a grant that need not be known, and ignores its ancestors.
  [[nodiscard]] std::optional<RecordId> directly_voided_by(const GrantId& id,
                                                           const Grant& grant) const;
  /// Returns the revocation or closing that has this id, or null.
  [[nodiscard]] const ControlRecord* verdict(const RecordId& id) const;
  [[nodiscard]] bool is_closed(const GrantId& invite) const { return closings_.contains(invite); }

  /// These return the author and the node behind a known writer.
  [[nodiscard]] AuthorId author_of(const GrantId& writer) const;
  [[nodiscard]] NodeId node_of(const GrantId& writer) const;

  /// Returns all address records, including those of revoked nodes.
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
