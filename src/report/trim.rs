//! Which items to recommend switching off, and which changes turned out to save nothing. No I/O.

use serde::Serialize;

use super::usage::{Tally, Usage};
use crate::host::load::{Item, ItemKind, Load};

/// An item that was on offer in fewer conversations may simply not have been needed yet.
pub const FEWEST_OFFERS: u64 = 10;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The one reason to recommend an item.
    Unused,
    Used,
    TooFewOffers,
    WorksUnseen,
    BuiltIn,
    NoSwitch,
    /// Its whole plugin is recommended.
    GoesWithPlugin,
}

#[derive(Debug, Clone, Serialize)]
pub struct Judged {
    #[serde(flatten)]
    pub item: Item,
    pub uses: u64,
    pub offers: u64,
    pub recommended: bool,
    pub reason: Reason,
}

impl Usage {
    fn of(&self, marks: &[impl AsRef<str>]) -> Tally {
        let tallies = marks.iter().filter_map(|mark| self.tallies.get(mark.as_ref()));
        tallies.fold(Tally::default(), |sum, it| Tally { offers: sum.offers.max(it.offers), uses: sum.uses + it.uses })
    }

    pub fn is_idle(&self, mark: &str) -> bool {
        matches!(self.of(&[mark]), Tally { uses: 0, offers: FEWEST_OFFERS.. })
    }
}

/// By kind, and within a kind dearest first.
pub fn judge(items: &[Item], usage: &Usage) -> Vec<Judged> {
    let own_reason = |item: &Item| match usage.of(&item.marks) {
        _ if item.switch.is_none() => Reason::NoSwitch,
        Tally { uses: 1.., .. } => Reason::Used,
        // So is a plugin of which one part is.
        _ if items.iter().any(|it| it.part_of.as_ref() == Some(&item.id) && usage.of(&it.marks).uses > 0) => {
            Reason::Used
        }
        _ if item.kind == ItemKind::Tool => Reason::BuiltIn,
        _ if item.works_unseen => Reason::WorksUnseen,
        Tally { offers: FEWEST_OFFERS.., .. } => Reason::Unused,
        Tally { .. } => Reason::TooFewOffers,
    };
    let judge = |item: &Item| {
        let plugin = items.iter().find(|plugin| item.part_of.as_ref() == Some(&plugin.id));
        let reason = match plugin.map(own_reason) {
            Some(Reason::Unused) => Reason::GoesWithPlugin,
            // A plugin's hooks may call its server.
            Some(Reason::WorksUnseen) if item.kind == ItemKind::Mcp && usage.of(&item.marks).uses == 0 => {
                Reason::WorksUnseen
            }
            _ => own_reason(item),
        };
        let Tally { offers, uses } = usage.of(&item.marks);
        Judged { item: item.clone(), uses, offers, recommended: reason == Reason::Unused, reason }
    };
    let mut judged: Vec<_> = items.iter().map(judge).collect();
    judged.sort_by_key(|it| (it.item.kind, std::cmp::Reverse(it.item.tokens)));
    judged
}

/// Those of the `changed` items that are still loaded, or whose kind takes no less than before.
pub fn useless<'i>(changed: &[&'i Item], before: &Load, after: &Load) -> Vec<&'i Item> {
    let is_loaded = |item: &Item| after.items.iter().any(|it| it.id == item.id && it.tokens * 2 > item.tokens);
    let is_useless = |item: &&Item| is_loaded(item) || after.by_kind.get(&item.kind) >= before.by_kind.get(&item.kind);
    changed.iter().copied().filter(is_useless).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::host::json_hooks::Setting;

    fn item(kind: ItemKind, name: &str, tokens: u64) -> Item {
        Item::new(kind, name, tokens, Some(Setting { pointer: "/x".into(), value: false.into(), is_member: false }))
    }

    #[test]
    fn only_what_was_offered_often_and_never_used_is_recommended() {
        let part =
            |plugin: &str, name| Item { part_of: Some(format!("plugin:{plugin}")), ..item(ItemKind::Agent, name, 50) };
        let rows = [
            (item(ItemKind::Skill, "idle", 90), (10, 0), Reason::Unused),
            (item(ItemKind::Skill, "new", 90), (9, 0), Reason::TooFewOffers),
            (item(ItemKind::Skill, "once", 90), (40, 1), Reason::Used),
            (item(ItemKind::Tool, "Workflow", 90), (40, 0), Reason::BuiltIn),
            (Item { switch: None, ..item(ItemKind::Memory, "notes.md", 90) }, (40, 0), Reason::NoSwitch),
            (Item { works_unseen: true, ..item(ItemKind::Plugin, "hooked", 90) }, (40, 0), Reason::WorksUnseen),
            (part("hooked", "a"), (40, 0), Reason::Unused),
            (item(ItemKind::Plugin, "idle", 90), (40, 0), Reason::Unused),
            (part("idle", "b"), (40, 0), Reason::GoesWithPlugin),
            (item(ItemKind::Plugin, "half", 90), (40, 0), Reason::Used),
            (part("half", "c"), (40, 2), Reason::Used),
        ];
        let tallies =
            rows.iter().map(|(item, (offers, uses), _)| (item.id.clone(), Tally { offers: *offers, uses: *uses }));
        let usage = Usage { tallies: tallies.collect(), ..Usage::default() };
        for judged in judge(&rows.clone().map(|(item, ..)| item), &usage) {
            let (.., reason) = rows.iter().find(|(item, ..)| item.id == judged.item.id).unwrap();
            assert_eq!((judged.reason, judged.recommended), (*reason, *reason == Reason::Unused), "{}", judged.item.id);
        }
    }

    #[test]
    fn a_change_is_useless_if_the_item_stays_or_others_take_its_room() {
        let [skill, gone, kept] = [(ItemKind::Skill, "a"), (ItemKind::Mcp, "b"), (ItemKind::Mcp, "c")]
            .map(|(kind, name)| item(kind, name, 400));
        let load = |servers, items| Load {
            by_kind: [(ItemKind::Skill, 2000), (ItemKind::Mcp, servers)].into(),
            items,
            ..Load::default()
        };
        let useless = useless(&[&skill, &gone, &kept], &load(800, Vec::new()), &load(400, vec![kept.clone()]));
        assert_eq!(useless.iter().map(|item| &item.id).collect::<Vec<_>>(), ["skill:a", "mcp:c"]);
    }
}
