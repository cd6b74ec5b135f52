// Dials several addresses of one peer in parallel, and keeps the first handshake to finish.
#pragma once

#include <deque>
#include <list>
#include <set>

#include "net/tcp/handshake.h"

namespace driftless::net {

class ParallelDial {
 public:
  ParallelDial(Transport& transport, const std::vector<std::string>& addresses,
               HandshakeOptions options, OnOutcome done);
  ParallelDial(const ParallelDial&) = delete;
  ParallelDial& operator=(const ParallelDial&) = delete;

 private:
  /// An address as it was given.
  struct Candidate {
    std::string address;
    std::string failure = "no answer in time";
    std::optional<BackgroundCall> lookup;
  };
  struct Attempt {
    Candidate* candidate = nullptr;
    Endpoint endpoint;
  };

  void enter(const std::string& address);
  void resolved(Candidate& candidate, const Resolved& result);
  void enqueue(Candidate& candidate, const std::vector<Endpoint>& endpoints);
  void start_next();
  bool start(const Attempt& attempt);
  void settle(Candidate& candidate, Outcome outcome);
  void give_up();

  Transport& transport_;
  HandshakeOptions options_;
  OnOutcome done_;
  std::list<Candidate> candidates_;
  std::set<std::string> tried_;  ///< Names may lead to the same endpoint.
  std::deque<Attempt> waiting_;
  std::list<Handshake> handshakes_;
  std::size_t unsettled_ = 0;  ///< Look-ups and handshakes.
  Timer stagger_;
  Timer deadline_;
};

}  // namespace driftless::net
