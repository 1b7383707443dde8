"""Leave each account one address, plus a pending replacement if that address is verified."""

from django.db import migrations

RECONCILE = """
    UPDATE accounts_user SET email = lower(email) WHERE email <> lower(email);

    -- A user's change blanked the column and left a non-primary row. An admin who cleared the
    -- column left the primary row, which is not restored.
    UPDATE accounts_user account SET email = lower(newest.email)
    FROM (
        SELECT DISTINCT ON (user_id) user_id, email FROM account_emailaddress
        WHERE NOT "primary" AND NOT verified ORDER BY user_id, id DESC
    ) AS newest
    WHERE account.id = newest.user_id AND account.email = '';

    DELETE FROM account_emailaddress address USING accounts_user account
    WHERE account.id = address.user_id AND address.email <> account.email
      AND (address."primary" OR address.verified OR NOT EXISTS (
        SELECT FROM account_emailaddress
        WHERE user_id = account.id AND email = account.email AND verified AND id < address.id
      ));

    INSERT INTO account_emailaddress (user_id, email, verified, "primary")
    SELECT id, email, false, true FROM accounts_user WHERE email <> ''
    ON CONFLICT (user_id, email) DO UPDATE SET "primary" = true;
"""


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
        ("account", "0009_emailaddress_unique_primary_email"),
    ]

    operations = [migrations.RunSQL(RECONCILE, migrations.RunSQL.noop)]
