url: http://127.0.0.1:8000/admin/
flows:
  - name: Sign in and add a group
    signed_in: false
    steps:
      - Type "admin" into the "Username" field
      - Type "${ADMIN_PASSWORD}" into the "Password" field
      - Click "Log in"
      - Click the "Groups" link
      - Click "Add group"
      - Type "Auditors" into the "Name" field
      - Press Enter
      - expect_url: /admin/auth/group/
      - expect_text: 3 groups

  - name: Add a site
    steps:
      - Click the "Sites" link
      - Click "Add site"
      - Type "blog.example.com" into "Domain name"
      - Type "Company blog" into "Display name"
      - Click the "Save" button
      - expect_text: The site “blog.example.com” was added

  - name: Add a redirect
    steps:
      - Click the "Redirects" link
      - Click "Add redirect"
      - Select "shop.example.com" from "Site"
      - Type "/basket/" into "Redirect from"
      - Type "/cart/" into "Redirect to"
      - Click the "Save" button
      - expect_text: /basket/ ---> /cart/

  - name: Add a user
    steps:
      - Click the "Users" link
      - Click "Add user"
      - Type "courier" into the "Username" field
      - Type "${NEW_PASSWORD}" into the "Password" field
      - Type "${NEW_PASSWORD}" into "Password confirmation"
      - Press Enter
      - expect_text: The user “courier” was added

  - name: Rename a user
    steps:
      - Click the "Users" link
      - Click the "billing" link
      - Type "Billing" into "First name"
      - Type "Desk" into "Last name"
      - Press Enter
      - expect_text: The user “billing” was changed
      - expect_text: Desk
