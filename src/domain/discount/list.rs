//! Lists of single-use codes, which are uploaded together and can be switched off together.

use chrono::{DateTime, Utc};
use diesel::sql_types::Text;

use super::{Discounts, detail::DiscountDetail, file::CodeFile, input::TermsEdit, terms::Terms};
use crate::{
    common::error::{Result, UserError, UserErrors, check_text},
    domain::audit_log::{Action, Actor},
    infra::db::{Json, prelude::*, schema::discount_lists, statement},
};

const MAX_NAME_CHARS: usize = 100;
/// Each code stores its own terms, so this bounds what one upload adds to the database.
const MAX_CODES_TIMES_SKUS: usize = 10_000_000;
const CODES_PER_INSERT: usize = 20_000;
/// How many codes a switch locks at once, and how many are looked up in Redis at once. More would
/// hold up the payments of their orders, and shoppers' commands.
const CODES_PER_STEP: usize = 1_000;

#[derive(Queryable, Selectable)]
#[diesel(table_name = discount_lists)]
pub struct CodeList {
    pub name: String,
    pub codes: i32,
    /// How the list as a whole was last switched. Each code can also be switched by itself.
    pub active: bool,
    pub uploaded_at: DateTime<Utc>,
}

impl Discounts {
    /// Creates the file's codes, all or none, with one use each. Codes that exist already stay as
    /// they are, and do not join the list. Returns how many it created.
    pub async fn upload_list(
        &self,
        actor: &Actor,
        name: &str,
        file: CodeFile,
        terms: TermsEdit,
    ) -> Result<usize> {
        let terms = check_list(name, &file, terms)?;
        let codes = Vec::from_iter(file.codes);
        let mut tx = self.infra.db.begin_edit().await?;
        let new_list = (
            discount_lists::name.eq(name),
            discount_lists::codes.eq(0),
            discount_lists::active.eq(terms.active),
        );
        let insert = diesel::insert_into(discount_lists::table).values(new_list);
        if insert.on_conflict_do_nothing().execute(&mut tx).await? == 0 {
            return Err(UserError::invalid("name", "A list already has this name.").into());
        }
        let mut created = 0;
        for chunk in codes.chunks(CODES_PER_INSERT) {
            created += statement(
                "INSERT INTO discount_codes (code, terms, list, use_ceiling)
                 SELECT unnest($codes::text[]), $terms::jsonb, $list::text, 1 ON CONFLICT DO NOTHING",
            )
            .bind("codes", chunk.to_vec())
            .bind("terms", Json(terms.clone()))
            .bind("list", name.to_owned())
            .execute(&mut tx)
            .await?;
        }
        if created == 0 {
            return Ok(0);
        }
        let count = discount_lists::codes.eq(created as i32);
        diesel::update(discount_lists::table.find(name)).set(count).execute(&mut tx).await?;
        let detail = DiscountDetail::ListUploaded { codes: created, terms: Box::new(terms) };
        actor.log(&mut tx, Action::DiscountListUploaded, name, detail).await?;
        tx.commit().await?;
        self.correct_cache(&codes).await;
        Ok(created)
    }

    /// Switches every code of a list on or off, and returns how many changed. It takes many
    /// transactions. The list itself changes in the last, so after a failure it still offers the
    /// same switch, which then does the rest.
    pub async fn switch_list(&self, actor: &Actor, list: &CodeList, active: bool) -> Result<usize> {
        let mut changed = 0;
        let mut after = String::new();
        loop {
            let codes: Vec<String> = statement(
                "WITH locked AS (
                     SELECT code FROM discount_codes
                     WHERE list = $list AND code > $after AND (terms -> 'active')::boolean <> $active
                     ORDER BY code LIMIT $limit FOR NO KEY UPDATE
                 )
                 UPDATE discount_codes
                 SET terms = terms || jsonb_build_object('active', $active::boolean), version = version + 1
                 WHERE code = ANY (ARRAY (SELECT code FROM locked))
                 RETURNING code",
            )
            .bind("list", list.name.clone())
            .bind("after", after)
            .bind("active", active)
            .bind("limit", CODES_PER_STEP as i64)
            .returns::<Text>()
            .load(&mut self.infra.db.conn().await?)
            .await?;
            self.correct_cache(&codes).await;
            changed += codes.len();
            let Some(last) = codes.into_iter().max() else { break };
            after = last;
        }
        if changed > 0 || list.active != active {
            let mut tx = self.infra.db.begin_edit().await?;
            let row = discount_lists::table.find(&list.name);
            diesel::update(row).set(discount_lists::active.eq(active)).execute(&mut tx).await?;
            let detail = DiscountDetail::ListSwitched { codes: changed, active };
            actor.log(&mut tx, Action::DiscountListSwitched, &list.name, detail).await?;
            tx.commit().await?;
        }
        Ok(changed)
    }

    /// Loads those of the codes again that the cache has, or knows as missing. Writing them all
    /// would fill Redis with codes that nobody has typed. If this fails, the entries expire.
    async fn correct_cache(&self, codes: &[String]) {
        let correct = async {
            for chunk in codes.chunks(CODES_PER_STEP) {
                let wrong = self.codes.find_wrong(chunk).await?;
                self.codes.refresh(&Vec::from_iter(wrong.into_iter().map(|it| it.key))).await?;
            }
            Result::<()>::Ok(())
        };
        if let Err(error) = correct.await {
            tracing::debug!(%error, "a list's codes were not corrected in the cache");
        }
    }
}

/// Returns the terms of each of the list's codes.
fn check_list(name: &str, file: &CodeFile, terms: TermsEdit) -> Result<Terms> {
    let mut user_errors = UserErrors::default();
    user_errors.check(check_text("name", name, MAX_NAME_CHARS));
    let single_use = TermsEdit { max_uses: Some(Some(1)), ..terms };
    let terms = single_use.applied_to(None, "", &mut user_errors);
    let most_skus = MAX_CODES_TIMES_SKUS / file.codes.len().max(1);
    if terms.skus.as_ref().is_some_and(|skus| skus.len() > most_skus) {
        let message = format!("A list of so many codes can name at most {most_skus} products.");
        user_errors.push(UserError::invalid("skus", message));
    }
    user_errors.finish().map(|()| terms)
}
