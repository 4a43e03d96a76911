#include "comm/simulation.h"

#include <gmock/gmock.h>

#include <array>
#include <stdexcept>

namespace paceline {
namespace {

using ::testing::ElementsAre;

TEST(Simulation, SumsBroadcastsGathersAndExchanges) {
  simulate_workers(3, {}, [](Communicator& peers) {
    const int rank = peers.rank();
    std::vector<float> now{1, static_cast<float>(rank)};
    std::vector<float> later{static_cast<float>(10 * rank)};
    peers.start_sum(later);
    peers.sum(now);
    peers.finish_sums();
    EXPECT_THAT(now, ElementsAre(3, 3));
    EXPECT_THAT(later, ElementsAre(30));
    EXPECT_EQ(broadcast_text(peers, std::string(rank + 2, 'x')), "xx");
    EXPECT_THAT(gather_values(peers, rank * rank), ElementsAre(0, 1, 4));
    const std::array outgoing{10 * rank, 10 * rank + 1, 10 * rank + 2};
    std::array<int, 3> incoming{};
    peers.exchange(std::as_bytes(std::span(outgoing)), std::as_writable_bytes(std::span(incoming)));
    EXPECT_THAT(incoming, ElementsAre(rank, 10 + rank, 20 + rank));
    EXPECT_TRUE(holds_on_any(peers, rank == 2));
    EXPECT_FALSE(holds_on_any(peers, false));
  });
}

TEST(Simulation, SplitsIntoGroups) {
  simulate_workers(5, {}, [](Communicator& peers) {
    const auto group = peers.split(peers.rank() % 2);
    EXPECT_EQ(group->rank(), peers.rank() / 2);
    EXPECT_EQ(gather_values(*group, peers.rank()),
              peers.rank() % 2 == 0 ? std::vector({0, 2, 4}) : std::vector({1, 3}));
  });
}

TEST(Simulation, PassesOnTheErrorOfOneWhileTheOthersWait) {
  const auto work = [](Communicator& peers) {
    const int failing = 2;
    if (peers.rank() == failing) throw std::domain_error("broken");
    if (peers.rank() == 0) peers.receive({&failing, 1}, 0);
    holds_on_any(peers, true);
  };
  EXPECT_THROW(simulate_workers(4, {}, work), std::domain_error);
}

// On this link a byte takes a second and a message a hundred, so computing does not show.
constexpr Link kSlowLink{1e8, 8e-6};

TEST(Simulation, TimesASumByTheFasterAlgorithm) {
  simulate_workers(4, kSlowLink, [](Communicator& peers) {
    std::vector<float> few(10);
    std::vector<float> many(1000);
    peers.sum(few);
    EXPECT_NEAR(peers.usage().seconds, 2 * (100 + 40), 20);
    peers.sum(many);
    EXPECT_NEAR(peers.usage().seconds, 280 + 4 * 100 + 6000, 20);
    EXPECT_EQ(peers.usage().bytes, 80 + 6000);
    EXPECT_EQ(peers.usage().messages, 6);
  });
}

TEST(Simulation, MessagesTakeNoLongerForBeingReadOutOfOrder) {
  simulate_workers(2, kSlowLink, [](Communicator& peers) {
    const int sender = 0;
    for (const int tag : {1, 2}) {
      if (peers.rank() == sender) peers.send(1, tag, std::make_shared<const Bytes>(1000));
    }
    if (peers.rank() == sender) return;
    for (const int tag : {2, 1}) peers.receive({&sender, 1}, tag);
    EXPECT_NEAR(peers.usage().seconds, 100 + 2 * 1000, 20);
  });
}

TEST(Simulation, MessagesToOneWorkerQueueOnItsLink) {
  simulate_workers(4, kSlowLink, [](Communicator& peers) {
    if (peers.rank() > 0) return peers.send(0, 7, std::make_shared<const Bytes>(1000));
    for (const int sender : {3, 1, 2}) EXPECT_EQ(peers.receive({&sender, 1}, 7).sender, sender);
    EXPECT_NEAR(peers.usage().seconds, 100 + 3 * 1000, 20);
  });
}

}  // namespace
}  // namespace paceline
