use serde_json::json;

use crate::support::{CONFIG, Conversation, Home, percent};

#[test]
fn set_and_unset_keep_comments_line_ends_and_the_byte_order_mark() {
    let original = "\u{feff}# mine\r\n[notices]\r\ncadence = \"every\" # why\r\n";
    let home = Home::new().with_file(CONFIG, original);
    home.ctx("config set notices.cadence off").ok();
    assert_eq!(home.read(CONFIG), original.replace("every", "off"));
    home.ctx("config set providers.context.limit 150k").ok();
    assert_eq!(home.ctx("config get providers.context.limit").stdout, "150000\n");
    home.ctx("config unset providers.context.limit").ok();
    assert_eq!(home.ctx("config get providers.context.limit").stdout, "\n");
    assert!(home.read(CONFIG).starts_with(&original.replace("every", "off")));
}

#[test]
fn a_wrong_key_or_value_is_refused_with_the_nearest_right_one() {
    let home = Home::new();
    for (arguments, hint) in [
        ("set cadence off", "`notices.cadence`"),
        ("get provider.cost.enable", "`providers.cost.enabled`"),
        ("unset efort", "`effort`"),
        ("set effort plan", "\"planMode\""),
        ("set presets checkpoints", "\"checkpoint\""),
        ("set new_context maybe", "true or false"),
        ("set providers.context.limit -5", "150000"),
        ("set providers.cost.session_budget nan", "above zero"),
        ("set providers.cost.enabled true", "session_budget"),
        ("set guidelines missing.md", "does not exist"),
        ("set --project bar.model_weekly true", "a project cannot set"),
    ] {
        home.ctx(&format!("config {arguments}")).fails().says(hint);
    }
    assert!(!home.path(CONFIG).exists() && !home.path("project/.ctx.toml").exists());
    home.ctx("config set providers.cost.session_budget 10").ok();
    home.ctx("config set --project providers.cost.enabled true").ok();
}

#[test]
fn with_a_broken_file_hooks_use_the_defaults_and_people_are_told() {
    let broken = "[notices]\ncadence = off";
    let home = Home::new().with_file(CONFIG, broken);
    assert_eq!(percent(&Conversation::new(&home).step(83_450)), 50);
    home.ctx("config list").fails().says("line 2, column 11");
    home.ctx("config set concise true").fails();
    home.ctx("doctor").fails().says("line 2, column 11");
    assert_eq!(home.read(CONFIG), broken);
}

#[test]
fn an_unknown_key_or_a_bad_value_costs_only_itself_and_is_named() {
    for file in [CONFIG, "project/.ctx.toml"] {
        for (wrong, named, severity) in [
            ("later = 1", "`later`", "warning"),
            ("[later]\nkey = [1]", "`later.key`", "warning"),
            ("[notice]\ncadence = \"every\"", "`notices.cadence`", "warning"),
            ("\"bar.ascii\" = true", "no setting", "warning"),
            ("effort = \"later\"", "`effort` cannot be", "problem"),
            ("bar = true", "`bar` is a table", "problem"),
            ("providers.cost.enabled = true", "session_budget", "problem"),
            ("thresholds = 1", "[[thresholds]]", "problem"),
            ("[[thresholds]]\nat = \"80%\"\nmessage = \"\"", "is empty", "problem"),
            ("[[thresholds]]\nat = 80\nmessage = \"x\"", "\"80%\"", "problem"),
            ("[[thresholds]]\nat = \"80%\"\nmessage = \"{precent}\"", "{percent}", "problem"),
        ] {
            let home = Home::new().with_file(file, &format!("notices.cadence = \"off\"\n{wrong}\n"));
            assert_eq!(Conversation::new(&home).step(83_450), "", "{wrong}");
            home.ctx("config list").ok().says(named).says("notices.cadence = \"off\"");
            home.ctx("doctor").says(named);
            let report = home.ctx("doctor --json").json();
            let finding = report["findings"].as_array().unwrap().iter().find(|it| it["id"] == "config").unwrap();
            assert_eq!(finding["severity"], severity, "{wrong}");
            let scope = if file == CONFIG { "" } else { "--project" };
            home.ctx(&format!("config set {scope} new_context true")).ok();
            assert!(home.read(file).contains(wrong), "{}", home.read(file));
        }
    }
}

#[test]
fn a_threshold_outlives_a_wrong_key_in_it_and_a_wrong_neighbour() {
    let config = "[[thresholds]]\nat = \"soon\"\nmessage = \"Lost.\"\n\
        [[thresholds]]\nat = \"40%\"\nmessage = \"Kept.\"\nlater = 1\nnotify = \"later\"";
    let home = Home::new().with_file(CONFIG, config).with_file("project/.ctx.toml", "[[thresholds]]\nat = \"1%\"");
    let told = Conversation::new(&home).step(83_450);
    assert!(told.contains("Kept.") && !told.contains("Lost."), "{told}");
    home.ctx("doctor").says("table 1").says("`thresholds.later`").says("`notify` cannot be");
}

#[test]
fn a_change_that_would_make_another_key_unusable_is_refused() {
    let config = "[providers.cost]\nenabled = true\nsession_budget = 1.0\n";
    let home = Home::new().with_file(CONFIG, config);
    home.ctx("config unset providers.cost.session_budget").fails().says("needs");
    assert_eq!(home.read(CONFIG), config);
}

#[test]
fn a_misspelt_key_can_be_unset() {
    let home = Home::new().with_file(CONFIG, "efort = \"off\"\n");
    home.ctx("config unset efort").ok();
    home.ctx("config list").ok();
}

#[test]
fn a_projects_file_overlays_the_users_from_anywhere_in_the_repository() {
    let home = Home::new()
        .with_file(CONFIG, "effort = \"adaptive\"\n[providers.context]\nlimit = 100000")
        .with_file("project/.git/HEAD", "");
    home.ctx("config set --project providers.context.limit 200000").ok();
    assert_eq!(home.ctx("config get effort").stdout, "adaptive\n");
    let mut conversation = Conversation::new(&home);
    conversation.extra = json!({"cwd": home.path("project/src/deep")});
    assert_eq!(percent(&conversation.step(50_000)), 25);
}

#[test]
fn a_project_can_name_no_file_outside_itself() {
    let home = Home::new().with_file("key", "s3cret").with_file("project/ours.md", "Ours.");
    #[cfg(unix)] // Links.
    std::os::unix::fs::symlink(home.path("key"), home.path("project/link.md")).unwrap();
    let told = |file: &str| {
        home.write("project/.ctx.toml", format!("guidelines = {}", json!(file)));
        Conversation::named(&home, file).send("session-start-startup", json!({}))
    };
    assert_eq!(told("ours.md"), "Ours.");
    for outside in ["../key", "~/key", "link.md", home.path("key").to_str().unwrap()] {
        assert!(told(outside).starts_with("# Your context budget"), "{outside}");
    }
}

#[test]
fn edit_starts_from_the_template_and_checks_the_result() {
    let editor = if cfg!(windows) { "Add-Content -Value 'efort = 1' -LiteralPath" } else { "echo 'efort = 1' >>" };
    let home = Home::new().with_variable("EDITOR", editor);
    home.ctx("config edit").fails().says("`effort`");
    assert!(home.read(CONFIG).starts_with("# ctx's settings"));
}

#[test]
fn a_value_that_the_project_overrides_is_said_to_be_and_no_wild_guess_is_offered() {
    let home = Home::new().with_file("project/.ctx.toml", "notices.cadence = 'off'");
    home.ctx("config set notices.cadence every").ok().says("In this project, ~/project/.ctx.toml overrides it.");
    assert_eq!(home.ctx("config set checkpoint true").ok().stdout.lines().count(), 1);
    home.ctx("config set bogus 1").fails().says("hint: `ctx config list` shows every setting");
}
