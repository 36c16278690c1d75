//! From the host's answers to items, each with the gentlest setting that saves its tokens. No I/O.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::answers::{Hook, Listed, Plugin, Rules, Usage};
use super::server_mark;
use crate::env::Env;
use crate::host::json_hooks::Setting;
use crate::host::load::{Item, ItemKind, Load};
use crate::jsonc::child;

/// A skill that is listed by its name alone has about this much left.
const SMALLEST_ITEM: u64 = 15;
const OWN_PLUGIN: &str = "ctx";

/// All that the host said, and what ctx measured by asking again with other settings.
pub struct Survey {
    pub usage: Usage,
    pub rules: Rules,
    pub hooks: Vec<Hook>,
    /// Each with whether it has parts that work without being called.
    pub plugins: Vec<(Plugin, bool)>,
    /// By name: what each connected server costs, and what listing each skill by name alone would save.
    pub servers: BTreeMap<String, u64>,
    pub skills: BTreeMap<String, u64>,
    /// The bytes of each built-in tool's schema in a recent request.
    pub tools: BTreeMap<String, u64>,
}

fn set(pointer: String, value: Value) -> Setting {
    Setting { pointer, value, is_member: false }
}

fn add(pointer: &str, value: Value) -> Setting {
    Setting { pointer: pointer.to_owned(), value, is_member: true }
}

pub fn name_only(skill: &str) -> Setting {
    set(child("/skillOverrides", skill), "name-only".into())
}

pub fn deny(rule: &str) -> Setting {
    add("/permissions/deny", rule.into())
}

fn agent_rule(agent: &Listed) -> String {
    format!("Agent({})", agent.name)
}

impl Survey {
    pub fn into_load(self, env: &Env) -> Load {
        let mut items: Vec<_> = self.servers().chain(self.agents()).collect();
        let sum_of = |items: &[Item], kind| items.iter().filter(|it| it.kind == kind).map(|it| it.tokens).sum();
        items.extend(self.plugins(&items));
        let mut by_kind =
            BTreeMap::from([ItemKind::Mcp, ItemKind::Agent, ItemKind::Plugin].map(|it| (it, sum_of(&items, it))));
        by_kind.insert(ItemKind::Skill, self.usage.category("skills"));
        by_kind.insert(ItemKind::Tool, self.usage.category("system_tools"));

        let skill = |(name, tokens): (&String, &u64)| Item::new(ItemKind::Skill, name, *tokens, Some(name_only(name)));
        items.extend(self.skills.iter().map(skill).chain(self.tools()));
        let files = self.usage.memory_files.iter();
        items.extend(files.map(|file| Item::new(ItemKind::Memory, &env.show(&file.path), file.tokens, None)));
        items.retain(|item| item.tokens >= SMALLEST_ITEM);

        // The host counts a denied agent in its estimate, though it leaves it out of its requests.
        let denied = self.usage.agents.iter().filter(|agent| self.rules.denies(&agent_rule(agent)));
        let tokens = self.usage.total_tokens.saturating_sub(denied.map(|agent| agent.tokens).sum());
        Load { tokens, by_kind, items, ..Load::default() }
    }

    fn part_of(&self, is_owner: impl Fn(&Plugin) -> bool) -> Option<String> {
        self.plugins.iter().find(|(plugin, _)| is_owner(plugin)).map(|(plugin, _)| ItemKind::Plugin.id(&plugin.id))
    }

    /// Denying a server's tools would leave its instructions in.
    fn servers(&self) -> impl Iterator<Item = Item> {
        self.servers.iter().map(|(name, tokens)| {
            let is_caller = |hook: &Hook| {
                hook.kind == "mcp_tool" && hook.command_text.rsplit_once('/').is_some_and(|(server, _)| server == name)
            };
            Item {
                marks: vec![server_mark(name)],
                part_of: self.part_of(|plugin| name.starts_with(&format!("plugin:{}:", plugin.name))),
                // Nothing shows where such a name ends and its tools' names begin.
                works_unseen: self.hooks.iter().any(is_caller) || name.contains("__"),
                ..Item::new(ItemKind::Mcp, name, *tokens, Some(add("/deniedMcpServers", json!({"serverName": name}))))
            }
        })
    }

    fn agents(&self) -> impl Iterator<Item = Item> {
        self.usage.agents.iter().filter(|agent| !self.rules.denies(&agent_rule(agent))).map(|agent| Item {
            part_of: self.part_of(|plugin| agent.plugin_id.as_ref() == Some(&plugin.id)),
            ..Item::new(ItemKind::Agent, &agent.name, agent.tokens, Some(deny(&agent_rule(agent))))
        })
    }

    /// The host has no setting for one skill of a plugin, so those go only with the whole.
    fn plugins(&self, parts: &[Item]) -> Vec<Item> {
        let describe = |(plugin, has_unseen_parts): &(Plugin, bool)| {
            let switch = set(child("/enabledPlugins", &plugin.id), false.into());
            let mut item = Item::new(ItemKind::Plugin, &plugin.id, 0, Some(switch));
            item.marks = vec![ItemKind::Plugin.id(&plugin.name)];
            item.works_unseen =
                *has_unseen_parts || self.hooks.iter().any(|hook| hook.plugin_name.as_ref() == Some(&plugin.id));
            for part in parts.iter().filter(|part| part.part_of.as_ref() == Some(&item.id)) {
                item.tokens += part.tokens;
                item.works_unseen |= part.works_unseen;
                item.marks.extend(part.marks.iter().filter(|_| part.kind == ItemKind::Mcp).cloned());
            }
            let skills = self.usage.skills.skill_frontmatter.iter();
            for skill in skills.filter(|skill| skill.plugin_id.as_ref() == Some(&plugin.id)) {
                item.tokens += skill.tokens;
                // A skill can be called without its plugin's name.
                item.marks.extend(skill.name.rsplit_once(':').map(|(_, alias)| ItemKind::Skill.id(alias)));
            }
            item
        };
        self.plugins.iter().filter(|(plugin, _)| plugin.name != OWN_PLUGIN).map(describe).collect()
    }

    /// The host gives only their sum, which is shared out by the size of each schema.
    fn tools(&self) -> Vec<Item> {
        let whole = self.usage.category("system_tools");
        let tools: Vec<_> = self.tools.iter().filter(|(name, _)| !self.rules.denies(name)).collect();
        let bytes: u64 = tools.iter().map(|(_, bytes)| **bytes).sum();
        if bytes == 0 {
            return vec![Item::new(ItemKind::Tool, "(all)", whole, None)];
        }
        let item =
            |(name, own): (&String, &u64)| Item::new(ItemKind::Tool, name, whole * own / bytes, Some(deny(name)));
        tools.into_iter().map(item).collect()
    }
}
