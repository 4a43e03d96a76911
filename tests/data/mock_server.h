#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace paceline::testing {

inline std::string http_reply(int status, const std::string& body, const std::string& header = "") {
  return fmt::format("HTTP/1.1 {} X\r\nContent-Length: {}\r\n{}Connection: close\r\n\r\n{}", status,
                     body.size(), header, body);
}

/// Serves fixed replies by path on a free loopback port. An empty reply stalls the client.
class MockServer {
 public:
  using Replies = std::map<std::string, std::string>;

  MockServer(std::initializer_list<Replies::value_type> replies) : replies_(replies) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (bind(listener_, generic, size) != 0 || listen(listener_, 16) != 0 ||
        getsockname(listener_, generic, &size) != 0) {
      throw std::runtime_error("cannot listen on loopback");
    }
    url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    thread_ = std::thread([this] {
      for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0; close(client)) {
        answer(client);
      }
    });
  }
  MockServer(const MockServer&) = delete;
  MockServer& operator=(const MockServer&) = delete;
  ~MockServer() {
    shutdown(listener_, SHUT_RDWR);
    thread_.join();
    close(listener_);
  }

  const std::string& url() const { return url_; }

  /// The paths asked for so far.
  std::vector<std::string> requests() const {
    const std::lock_guard lock(mutex_);
    return requests_;
  }

 private:
  void answer(int client) {
    std::string request;
    char letter = 0;
    while (!request.ends_with("\r\n\r\n") && recv(client, &letter, 1, 0) == 1) request += letter;
    std::string method;
    std::string path;
    std::istringstream(request) >> method >> path;
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(path);
    }
    const std::string reply = replies_.contains(path) ? replies_.at(path) : http_reply(404, "");
    if (reply.empty()) recv(client, &letter, 1, 0);  // Until the client hangs up.
    send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  Replies replies_;
  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string url_;
  mutable std::mutex mutex_;
  std::vector<std::string> requests_;
  std::thread thread_;
};

}  // namespace paceline::testing
