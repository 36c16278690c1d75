class CtxAware < Formula
@about@

@downloads@

  def install
    bin.install "ctx"
  end

  def caveats
    <<~TEXT
      To set up your coding agents, run:
        ctx install
      After each upgrade, run:
        ctx install --refresh
    TEXT
  end

  test do
    assert_equal "ctx #{version}", shell_output("#{bin}/ctx --version").strip
    event = '{"session_id":"test","hook_event_name":"SessionStart"}'
    assert_match "additionalContext", pipe_output("#{bin}/ctx hook claude", event)
  end
end
