#include "kube/feed.h"

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/object_meta.h"
#include "tests/kube/api_fixture.h"

namespace vpa::kube {
namespace {

using net::Always;
using testing::ElementsAre;
using testing::HasSubstr;
using Handler = net::FakeServer::Handler;

std::string Event(std::string_view type, std::string_view object) {
  return absl::StrCat(R"({"type":")", type, R"(","object":)", object, "}\n");
}

// Sends `text` as the start of a reply, and leaves the rest to `then`.
Handler Stream(std::string text, Handler then) {
  return [text = std::move(text), then = std::move(then)](auto& request, net::Responder& peer) {
    peer.Begin();
    peer.Chunk(text);
    then(request, peer);
  };
}

auto WatchesFrom(std::string_view version) {
  return HasSubstr(
      absl::StrCat("watch=true&allowWatchBookmarks=true&resourceVersion=", version, "&"));
}

// Records its calls as "[ +a +b ] -a ".
class FeedTest : public ApiFixture, public Store {
 protected:
  void BeginList() override { calls_ += "[ "; }
  void EndList() override {
    EXPECT_TRUE(feed_->synced());
    calls_ += "] ";
  }
  absl::Status Upsert(Value object) override { return Record("+", object); }
  absl::Status Remove(Value object) override { return Record("-", object); }

  absl::Status Record(std::string_view sign, Value object) {
    const std::string_view name = ObjectMeta::Of(object).name;
    if (name == "bad") return absl::InvalidArgumentError("it is bad");
    absl::StrAppend(&calls_, sign, name, " ");
    return absl::OkStatus();
  }

  // Runs until the feed has gone through `script` and made one more request.
  void Play(std::vector<Handler> script, Handler last = Hang) {
    const size_t count = script.size();
    script.push_back(std::move(last));
    Serve(net::InTurn(std::move(script)));
    feed_.emplace(*client_, FeedOptions{"x.io/v1", "things", "", "a!=b"}, *this);
    net::RunUntil(loop_, [&] { return Targets().size() > count; });
  }

  static constexpr char kList[] = "/apis/x.io/v1/things?fieldSelector=a%21%3Db&limit=500";
  net::LogCapture log_;
  std::string calls_;
  std::optional<Feed> feed_;
};

TEST_F(FeedTest, ListsThenResumesFromEachEventOrBookmark) {
  Play({Page({Object("a")}, "5"),
        Always(200, Event("ADDED", Object("b", "6")) + Event("DELETED", Object("a", "7"))),
        Always(200, Event("MODIFIED", Object("b", "8")) + Event("BOOKMARK", Object("", "9")))});
  EXPECT_EQ(calls_, "[ +a ] +b -a +b ");
  EXPECT_THAT(Targets(), ElementsAre(kList, WatchesFrom("5"), WatchesFrom("7"), WatchesFrom("9")));
  EXPECT_THAT(feed_->stats(), testing::FieldsAre("things", 4, 0, 0, 0, false));
  EXPECT_EQ(log_.Count("things"), 0);
}

TEST_F(FeedTest, ListsAgainAfterA410WithoutCallingItAFailure) {
  Play({Page({Object("a")}, "5"), Always(410, ""), Page({Object("b")}, "6"),
        Always(200, Event("ERROR", R"({"code":410})") + Event("ADDED", Object("late"))),
        Page({}, "7")});
  EXPECT_EQ(calls_, "[ +a ] [ +b ] [ ] ");
  EXPECT_THAT(feed_->stats(), testing::FieldsAre("things", 6, 0, 0, 2, false));
}

TEST_F(FeedTest, ListsUnpagedAfterItsContinueTokenExpires) {
  Play({Page({Object("a")}, "5", "next"), Always(410, ""), Page({Object("b")}, "6")});
  EXPECT_EQ(calls_, "[ +a [ +b ] ");
  EXPECT_EQ(Targets()[2], "/apis/x.io/v1/things?fieldSelector=a%21%3Db");
}

TEST_F(FeedTest, AnIncompleteListNeverEnds) {
  Play({Stream(R"({"items":[)" + Object("a"), Cut), Always(200, "{}"), Page({}, "")});
  EXPECT_EQ(calls_, "[ +a [ [ [ ");
  EXPECT_FALSE(feed_->synced());
  EXPECT_FALSE(feed_->status().ok());
  EXPECT_EQ(feed_->stats().failures, 3);
}

TEST_F(FeedTest, ResumesACutWatchButListsAfterACorruptOne) {
  Play({Page({}, "5"), Stream(Event("ADDED", Object("a", "6")) + R"({"type":"DEL)", Cut),
        Stream("{garbage}", Hang)});
  EXPECT_THAT(Targets(), ElementsAre(kList, WatchesFrom("5"), WatchesFrom("6"), kList));
  EXPECT_EQ(feed_->stats().failures, 2);
}

TEST_F(FeedTest, ListsAgainWhenWatchesKeepFailingAtOneVersion) {
  const Handler broken = Always(200, Event("ERROR", R"({"code":500})"));
  Play({Page({}, "5"), broken, Always(200, ""), broken});
  EXPECT_EQ(Targets().back(), kList);
  EXPECT_EQ(log_.Count("Cannot watch things"), 1);
}

TEST_F(FeedTest, LogsEachCauseOnceWithItsFixAndThenTheRecovery) {
  Play({Always(404, ""), Always(404, ""), Page({}, "5"), Always(403, ""), Page({}, "5")},
       Stream("", Hang));
  net::RunUntil(loop_, [&] { return log_.Count("things has recovered") == 1; });
  EXPECT_EQ(log_.Count("Install the CustomResourceDefinition or API that serves things"), 1);
  EXPECT_EQ(log_.Count(R"(Grant the verb "watch" on "things" in API group "x.io")"), 1);
  EXPECT_EQ(log_.Count("things"), 3);
  EXPECT_EQ(feed_->status(), absl::OkStatus());
}

TEST_F(FeedTest, CountsEveryRejectedObjectAndLogsTheFirstFew) {
  std::vector<std::string> items(50, Object("bad"));
  items.push_back(Object("good"));
  Play({Page(items, "5"), Always(200, Event("ADDED", Object("bad", "6")))});
  EXPECT_EQ(calls_, "[ +good ] ");
  EXPECT_EQ(feed_->stats().rejected, 51);
  EXPECT_EQ(log_.Count("Skipping things ns/bad: it is bad"), 10);
  EXPECT_THAT(Targets().back(), WatchesFrom("6"));
}

}  // namespace
}  // namespace vpa::kube
