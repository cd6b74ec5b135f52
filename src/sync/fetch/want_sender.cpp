#include "sync/fetch/want_sender.h"

#include <algorithm>

#include "base/limits.h"

namespace driftless {

namespace {

Duration backoff(unsigned failures) {
  return std::min<Duration>(limits::ask_again_first * (1U << std::min(failures, 16U)),
                            limits::ask_again_last);
}

}  // namespace

WantSender::WantSender(Peer& peer, WantNumber refused, WantNumber resume_after)
    : peer_(peer),
      asked_(std::max(refused, resume_after)),
      skipped_after_(resume_after > refused ? std::optional(refused) : std::nullopt) {}

void WantSender::poll(Instant now, WantNumber ceiling, const Offers& offers, bool slow_start) {
  if (const auto earlier = std::exchange(earlier_, std::nullopt)) {
    skip(*earlier);
  }
  start_over_if_due(now);
  if (skipped_after_ && asked_ >= peer_.space.totals().last_want && pages_.empty()) {
    asked_ = *skipped_after_;
    skipped_after_.reset();
  }
  page_wants_ = slow_start ? limits::slow_start_ask_page : limits::ask_page;
  while (pages_.size() < (slow_start ? 1 : limits::queued_asks / 4)) {
    std::vector<Want> page;
    take_retries(now, page);
    if (offers.size() + pages_.size() * limits::ask_page < limits::offers) {
      take_wants(ceiling, offers, page);
    }
    if (page.empty()) {
      if (skipped_after_ && pages_.empty() && asked_ >= peer_.space.totals().last_want) {
        peer_.channel.outbox().wake_at(now);
      }
      return;
    }
    if (std::erase_if(page, [&](const Want& want) { return !peer_.may_know(want.hash); }) > 0) {
      unsettled_ = true;
      withheld_at_ = withheld_at_.value_or(peer_.space.totals().seq);
    }
    if (page.empty()) {
      peer_.channel.outbox().wake_at(now);
      return;
    }
    Encoder hashes;
    for (const Want& want : page) {
      want.hash.encode(hashes);
    }
    wire::Frame frame;
    frame.mutable_ask()->set_hashes(hashes.take());
    peer_.channel.send(frame);
    pages_.push_back(std::move(page));
  }
}

void WantSender::skip(const Refusals& earlier) {
  const Seq own_feed = peer_.space.totals().seq;
  if (peer_.whole || asked_ != 0 || moved_ || earlier.feed != peer_.stated_feed ||
      earlier.withheld_at.value_or(own_feed) != own_feed) {
    return;
  }
  // One want is asked again, because a peer tells of its feed's growth only after it has refused.
  std::size_t seen = 0;
  peer_.space.content().wants(0, [&](const Want& want) {
    if (want.number <= earlier.through && peer_.may_know(want.hash)) {
      next_retry_ = Instant();
      retries_[want.hash] = {.number = want.number, .due = next_retry_};
      asked_ = earlier.through;
      withheld_at_ = earlier.withheld_at;
      unsettled_ = true;
    }
    return asked_ == 0 && ++seen < limits::ask_page;
  });
}

void WantSender::take_retries(Instant now, std::vector<Want>& page) {
  if (!peer_.channel.outbox().is_due(next_retry_, now)) {
    return;
  }
  next_retry_ = never;
  for (auto& [hash, retry] : retries_) {
    if (retry.due <= now && page.size() < page_wants_) {
      page.push_back({retry.number, hash});
      retry.due = never;
    }
    next_retry_ = std::min(next_retry_, retry.due);
  }
  peer_.channel.outbox().wake_at(next_retry_);
}

void WantSender::take_wants(WantNumber ceiling, const Offers& offers, std::vector<Want>& page) {
  ceiling = std::min(ceiling, peer_.space.totals().last_want);
  if (asked_ >= ceiling) {
    return;
  }
  WantNumber reached = ceiling;
  peer_.space.content().wants(asked_, [&](const Want& want) {
    if (want.number > ceiling || page.size() == page_wants_) {
      reached = std::min(ceiling, want.number - 1);
      return false;
    }
    if (const auto offer = offers.find(want.hash);
        offer == offers.end() || offer->second != want.number) {
      page.push_back(want);
    }
    return true;
  });
  asked_ = reached;
}

void WantSender::start_over_if_due(Instant now) {
  const bool changed = moved_ || (withheld_at_ && *withheld_at_ != peer_.space.totals().seq);
  if (!unsettled_ || !changed || !idle() || peer_.visit || peer_.space.has_urgent_work() ||
      !peer_.channel.outbox().is_due(next_start_, now)) {
    return;
  }
  unsettled_ = moved_ = false;
  withheld_at_.reset();
  start_delay_ =
      std::clamp<Duration>(2 * start_delay_, limits::ask_again_first, limits::ask_again_last);
  next_start_ = now + start_delay_;
  asked_before_ = std::exchange(asked_, 0);
  for (auto& [hash, retry] : retries_) {
    if (retry.number == 0) {
      next_retry_ = retry.due = now;
    }
  }
}

std::vector<std::pair<Hash, std::uint64_t>> WantSender::receive(const wire::Answer& answer) {
  expect(!pages_.empty() && pages_.front().size() == static_cast<std::size_t>(answer.sizes_size()),
         "an answer does not fit its question");
  std::vector<std::pair<Hash, std::uint64_t>> held;
  auto size = answer.sizes().begin();
  for (const Want& want : pages_.front()) {
    if (*size > 0) {
      held.emplace_back(want.hash, *size - 1);
      start_delay_ = want.number <= asked_before_ ? Duration() : start_delay_;
    } else if (!peer_.whole) {
      unsettled_ = true;
    }
    if (const auto retry = retries_.find(want.hash); *size == 0 && retry != retries_.end()) {
      retry->second.failures = 0;
    }
    ++size;
  }
  pages_.pop_front();
  return held;
}

void WantSender::demand(const Hash& hash) {
  Retry& retry = retries_[hash];
  next_retry_ = retry.due = Instant();
}

void WantSender::failed(const Want& want, Instant now) {
  Retry& retry = retries_[want.hash];
  retry.number = want.number;
  retry.due = now + backoff(retry.failures++);
  next_retry_ = std::min(next_retry_, retry.due);
}

WantNumber WantSender::refused(const Offers& offers) const {
  return peer_.whole ? std::min(reached(offers), skipped_after_.value_or(asked_)) : 0;
}

std::optional<Refusals> WantSender::refusals(const Offers& offers) const {
  const WantNumber through = std::min(reached(offers), skipped_after_.value_or(asked_));
  if (peer_.whole || through == 0 || peer_.space.totals().missing == 0) {
    return std::nullopt;
  }
  return Refusals{peer_.stated_feed, through, withheld_at_};
}

WantNumber WantSender::reached(const Offers& offers) const {
  WantNumber reached = asked_;
  const auto stop_before = [&](WantNumber open) {
    reached = open == 0 ? reached : std::min(reached, open - 1);
  };
  for (const auto& page : pages_) {
    for (const Want& want : page) {
      stop_before(want.number);
    }
  }
  for (const auto& [hash, number] : offers) {
    stop_before(number);
  }
  for (const auto& [hash, retry] : retries_) {
    stop_before(retry.failures > 0 ? retry.number : 0);
  }
  return reached;
}

bool WantSender::idle() const {
  const Totals& totals = peer_.space.totals();
  return pages_.empty() && ((asked_ >= totals.last_want && !skipped_after_) || totals.missing == 0);
}

std::string_view WantSender::answer_for(const Want& want) const {
  if (const auto retry = retries_.find(want.hash);
      retry != retries_.end() && retry->second.failures > 0) {
    return "failed";
  }
  const bool pending = std::ranges::any_of(pages_, [&](const auto& page) {
    return std::ranges::find(page, want.hash, &Want::hash) != page.end();
  });
  return pending || want.number > skipped_after_.value_or(asked_) ? "asking" : "no";
}

}  // namespace driftless
